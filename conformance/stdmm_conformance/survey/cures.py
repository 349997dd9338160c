"""The settings that are known to cure a failure."""

from typing import NamedTuple

from stdmm_conformance.survey.columns import Column

# What the user's own code or program is built on is not known.
_OWN = ("python", "pipe", "offline")
_BLAS = ("numpy", "cblas")
_LIBRARIES = ("torch", "jax", "onnxruntime", *_BLAS, *_OWN)
_HALVES, _BYTES = ("binary16", "bfloat16"), ("e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz")


class Cure(NamedTuple):
    """For these properties, kinds of target and operands. With no operands named, it is for any."""

    properties: tuple[str, ...]
    kinds: tuple[str, ...]
    formats: tuple[str, ...]
    text: str


_CURES = (
    Cure(
        ("repeatable",),
        ("torch", *_OWN),
        (),
        "In PyTorch, torch.use_deterministic_algorithms(True), with "
        "CUBLAS_WORKSPACE_CONFIG=:4096:8.",
    ),
    Cure(("repeatable",), ("jax",), (), "On a GPU, XLA_FLAGS=--xla_gpu_deterministic_ops=true."),
    Cure(("repeatable",), _BLAS, (), "One thread, with OMP_NUM_THREADS=1; for MKL, MKL_CBWR=AUTO."),
    Cure(
        ("repeatable",),
        _OWN,
        (),
        "In a kernel, add the parts of K in a fixed order, not atomically.",
    ),
    Cure(
        ("batch-invariant",),
        _LIBRARIES,
        (),
        "Compute with stdmm.matmul or stdmm.torch.matmul, which are invariant in either profile.",
    ),
    Cure(
        ("full-operands",),
        ("torch", *_OWN),
        ("binary32",),
        'In PyTorch, torch.set_float32_matmul_precision("highest"), and unset '
        "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE.",
    ),
    Cure(
        ("full-operands",),
        ("jax",),
        ("binary32",),
        'JAX_DEFAULT_MATMUL_PRECISION=highest, or precision="highest" in the call.',
    ),
    Cure(("full-operands",), ("onnxruntime",), ("binary32",), "The CUDA provider's use_tf32=0."),
    Cure(
        ("full-operands",),
        _OWN,
        ("binary32",),
        'For cuBLAS, NVIDIA_TF32_OVERRIDE=0. In Triton, input_precision="ieee" in tl.dot.',
    ),
    Cure(
        ("subnormal-operands", "subnormal-results"),
        (*_BLAS, *_OWN),
        ("binary64", "binary32", "tf32", "bfloat16"),
        "If it is software that flushes: build without -ffast-math, --use_fast_math and -ftz=true, "
        "and do not call torch.set_flush_denormal(True).",
    ),
    Cure(
        ("no-early-overflow", "within-bound"),
        ("torch", *_OWN),
        _HALVES,
        "In PyTorch on a GPU, set allow_fp16_reduced_precision_reduction, "
        "allow_bf16_reduced_precision_reduction and allow_fp16_accumulation to False in "
        "torch.backends.cuda.matmul.",
    ),
    Cure(
        ("no-early-overflow", "within-bound"),
        _OWN,
        (),
        "In a kernel, keep every partial sum in at least 32 bits, and check the ends of each loop.",
    ),
    Cure(
        ("within-bound",),
        ("torch", "jax", "model", *_OWN),
        _BYTES,
        "Widen the operands to 16 bits, which is exact: some 8-bit instructions keep only 14 bits.",
    ),
    Cure(
        ("no-early-overflow",),
        ("onnxruntime",),
        ("uint8,int8",),
        "Keep B within 7 bits (reduce_range). Or, where B is a constant of the graph, the session "
        "option session.x64quantprecision=1.",
    ),
)


def cures(property: str, kind: str, column: Column) -> list[str]:
    """What to try. `kind` is the module of the target, or "offline"."""
    return [
        cure.text
        for cure in _CURES
        if property in cure.properties
        and kind in cure.kinds
        and column.name in (cure.formats or [column.name])
    ]
