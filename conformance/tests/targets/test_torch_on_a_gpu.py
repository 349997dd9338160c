"""The target's CUDA paths, with the CPU standing in for the GPU."""

from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")

from stdmm_conformance.targets.base import TargetOptions
from stdmm_conformance.targets.kinds import open_in_process

A, B = [[2, 3]], [[1, 2, 3], [10, 20, 30]]
PRODUCT = [[32, 64, 96]]


class Gpu(str):
    type = "cuda"


@pytest.fixture
def gpu(monkeypatch):
    """Its `calls` are the operands' shapes and the tf32 flag, at each product."""
    flags = SimpleNamespace(allow_tf32=False, allow_fp16_accumulation=False)
    flags.allow_fp16_reduced_precision_reduction = True
    flags.allow_bf16_reduced_precision_reduction = True
    state = SimpleNamespace(calls=[], flags=flags, takes_wide_addend=True)

    def mm(a, b, out_dtype=None):
        state.calls.append((*a.shape, b.shape[1], torch.backends.cuda.matmul.allow_tf32))
        return (a.float() @ b.float()).to(out_dtype or a.dtype)

    def addmm(addend, a, b, out_dtype=None, alpha=1, beta=1):
        if addend.dtype != a.dtype and not state.takes_wide_addend:
            raise RuntimeError("self and mat2 must have the same dtype")
        return alpha * mm(a, b, out_dtype) + beta * addend

    for name, value in {"mm": mm, "matmul": mm, "addmm": addmm}.items():
        monkeypatch.setattr(torch, name, value)
    monkeypatch.setattr(torch, "device", lambda _: Gpu("cpu"))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "mock")
    monkeypatch.setattr(torch.backends.cuda, "matmul", flags)
    return state


def operands(format):
    return {"a": (format, A), "b": (format, B)}


def test_a_refused_addend_is_unsupported_and_no_failure(ask, gpu):
    gpu.takes_wide_addend = False
    target = open_in_process("torch:cuda")
    assert ask(target, "binary32", **operands("bfloat16")) == PRODUCT
    with pytest.raises(NotImplementedError, match="with an addend"):
        ask(target, "binary32", **operands("bfloat16"), c=("binary32", [[1, 2, 3]]))


@pytest.mark.parametrize(("as_is", "shape"), [(False, (32, 32, 32)), (True, (1, 2, 3))])
def test_only_a_survey_keeps_thin_shapes(ask, gpu, as_is, shape):
    target = open_in_process("torch:cuda", TargetOptions(as_is=as_is))
    rest = {"alpha": ("binary32", [[2]]), "bias": ("binary32", [[1, 2, 3]])}
    assert ask(target, "binary32", **operands("bfloat16"), **rest) == [[65, 130, 195]]
    assert gpu.calls[-1][:3] == shape
    assert any("padded" in note for note in target.notes) != as_is


@pytest.mark.parametrize("as_is", [False, True])
def test_the_tf32_override_is_reported_and_reaches_only_a_survey(ask, gpu, monkeypatch, as_is):
    monkeypatch.setenv("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "1")
    gpu.flags.allow_tf32 = True
    target = open_in_process("torch:cuda", TargetOptions(as_is=as_is))
    for format, allowed in (("binary32", as_is), ("tf32", True)):
        assert ask(target, "binary32", **operands(format)) == PRODUCT
        assert (gpu.calls[-1][3], gpu.flags.allow_tf32) == (allowed, True)
    reported = {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1", "allow_tf32": str(as_is)}
    reported |= {"allow_bf16_reduced_precision_reduction": "True"}
    assert reported.items() <= target.environment.items()


def test_binary32_is_not_judged_while_tf32_is_stuck_on(ask, gpu, monkeypatch):
    class Stuck(SimpleNamespace):
        allow_tf32 = property(lambda _: True, lambda *_: None)

    monkeypatch.setattr(torch.backends.cuda, "matmul", Stuck(**vars(gpu.flags)))
    with pytest.raises(NotImplementedError, match="unset TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"):
        ask(open_in_process("torch:cuda"), "binary32", **operands("binary32"))
