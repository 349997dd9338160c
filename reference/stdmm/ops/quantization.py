"""`stdmm.quantize`."""

from dataclasses import replace
from typing import Any

import numpy as np

from stdmm.arrays import arguments
from stdmm.arrays.block_scaled import BlockScaled
from stdmm.arrays.codes import Encoded
from stdmm.arrays.reading import read, resolve_format
from stdmm.core.encoding import decode
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY64, E8M0
from stdmm.core.quantization import SCALE_RULES, nvfp4_tensor_scale
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm.engines import dispatch


def quantizable_format(format: Any, scale_rule: Any) -> tuple[ScaledFormat, str]:
    """A format for which the standard defines quantization, and a scale rule that suits it."""
    scaled = arguments.scaled_format(format)
    rule = arguments.choice(scale_rule, SCALE_RULES, "scale_rule")
    if scaled.scale != E8M0 and scaled != NVFP4:
        raise InputError(
            f"the standard defines no quantization into {scaled.name}: choose the scales "
            "yourself, and pass them to stdmm.BlockScaled"
        )
    if scaled == NVFP4 and rule != "floor":
        raise InputError(f"nvfp4 has its own scale rule: leave out scale_rule={rule!r}")
    return scaled, rule


def _default_tensor_scale(source: Encoded) -> int:
    magnitudes = np.abs(source.binary64())
    # Codes are ordered as their magnitudes, even in a thread that takes subnormals for zero.
    amax = magnitudes.view(np.uint64).max(initial=0, where=np.isfinite(magnitudes))
    return nvfp4_tensor_scale(decode(int(amax), BINARY64))


def quantize(
    x: Any,
    format: str,
    *,
    axis: int = -1,
    scale_rule: str = "floor",
    rounding: str = "rne",
    tensor_scale: Any = None,
    x_format: Any = None,
    random_bits: Any = None,
    random_width: int | None = None,
    engine: str = "auto",
) -> BlockScaled:
    """Quantize `x` in blocks along `axis`.

    Args:
        format: "mxfp8-e4m3", "mxfp8-e5m2", "mxfp6-e3m2", "mxfp6-e2m3", "mxfp4", "mxint8", "nvfp4".
        axis: for `matmul`, -1 in a and -2 in b.
        scale_rule: "floor", "ceil", "even" or "rceil". NVFP4 has a rule of its own.
        rounding: that of the elements. With `x_format`, `random_bits`, `random_width` and
            `engine`, it is as in `convert`.
        tensor_scale: NVFP4's positive binary32 g. By default it is computed from `x`.

    Raises:
        InputError: the request is not valid.
    """
    scaled, rule = quantizable_format(format, scale_rule)
    named = None if x_format is None else resolve_format(x_format, "x_format")
    source = read(x, "x", named, "x_format")
    axis = arguments.axis_index(axis, source.codes.ndim, "x")
    plan = arguments.rounding_plan(rounding, random_bits, random_width, source.codes.shape)
    engine = arguments.choice(engine, dispatch.ENGINES, "engine")
    if tensor_scale is None:
        g_code = _default_tensor_scale(source) if scaled == NVFP4 else None
    elif scaled == NVFP4:
        g_code = arguments.tensor_scale_code(tensor_scale, "tensor_scale", positive=True)
    else:
        raise InputError(f"{scaled.name} has no tensor scale: leave out tensor_scale")
    if plan.random is not None:
        plan = replace(plan, random=np.moveaxis(plan.random, axis, -1))
    rows = Encoded(np.moveaxis(source.codes, axis, -1), source.format)
    codes, scale_codes = dispatch.quantize(rows, scaled, rule, plan, g_code, engine)
    return BlockScaled(
        np.ascontiguousarray(np.moveaxis(codes, -1, axis)),
        np.ascontiguousarray(np.moveaxis(scale_codes, -1, axis)),
        scaled.name,
        axis=axis,
        tensor_scale=None if g_code is None else np.uint32(g_code).view(np.float32),
    )
