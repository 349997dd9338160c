"""`stdmm.matmul`."""

from typing import Any

from stdmm.arrays import arguments
from stdmm.arrays.codes import Array, Encoded
from stdmm.arrays.factors import read_factors
from stdmm.engines import dispatch
from stdmm.ops import promotion
from stdmm.ops.request import build_problem


def matmul(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    arithmetic: Any = "exact",
    out_format: Any = None,
    rounding: str = "rne",
    saturate: bool = False,
    alpha: Any = None,
    beta: Any = None,
    bias: Any = None,
    split: int | None = None,
    a_format: Any = None,
    b_format: Any = None,
    accumulator: str | None = None,
    engine: str = "auto",
) -> Array:
    """Compute `project(alpha * (c + a @ b) + beta * bias)`, to the bit.

    Shapes and broadcasting are those of `numpy.matmul`. Every input is taken exactly, in the
    format of its dtype; a Python float is binary64.

    On a device model, the result is the device's own accumulator, NaN bits and the sign of zero
    included. If `out_format` names another format, or any of `rounding`, `saturate`, `alpha`,
    `bias`, `split` or a tensor scale is in use, the standard's epilogue is applied to its value.
    No instruction takes binary32 block scales: there a model runs on each scale block alone, and a
    binary32 fused multiply-add scales its result and adds it to the sum.

    Args:
        a, b: NumPy or ml_dtypes arrays, or `BlockScaled` with their blocks along K.
        c: the addend, which starts the accumulator. It broadcasts to the result.
        arithmetic: "exact", "blocked", a device's name such as "nvidia-hopper", the path of a
            device's TOML file, or a model from `load_model`.
        out_format: by default binary32; binary64 if an operand is; int32 if both are integers.
            On a device model, the accumulator's format.
        rounding: "rne", "rna", "rtz", "rup", "rdn" or "rto", for the last step only.
        saturate: overflow and infinities give the largest finite value of their sign.
        alpha, bias: these broadcast to the result.
        beta: a single number. If it is zero, the bias is not read.
        split: a multiple of 32. Each segment of K of that length gets its own accumulator.
        a_format, b_format: a format that has no dtype, such as tf32 in a float32 array. Given
            with an unsigned array, it says that the array holds encodings.
        accumulator: for device models, "binary16" selects half-precision accumulation.
        engine: "auto" or "reference". Both give the same bits.

    Raises:
        InputError: the request is not valid, or a value does not fit its format. Where a device
            model has no instruction for it, the error is a `NotImplementedError` as well.
    """
    engine = arguments.choice(engine, dispatch.ENGINES, "engine")
    factors = read_factors(a, b, a_format, b_format)
    is_promoted = promotion.applies(factors, arithmetic)
    problem = build_problem(
        promotion.without_products(factors) if is_promoted else factors,
        c,
        arithmetic=arithmetic,
        out_format=out_format,
        rounding=rounding,
        saturate=saturate,
        alpha=alpha,
        beta=beta,
        bias=bias,
        split=split,
        accumulator=accumulator,
    )
    if is_promoted:
        problem = promotion.with_promoted_sum(problem, factors, engine)
    codes = dispatch.matmul(problem, engine)
    return Encoded(codes, problem.attributes.result).typed().reshape(factors.user_shape)
