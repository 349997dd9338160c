"""The usual way to quantize attention's P·V, which leaks."""

from typing import Any

import numpy as np

import stdmm
from stdmm.arrays.codes import Array


def plain_causal_matmul(
    p: Any,
    v: Any,
    *,
    format: str = "mxfp4",
    offset: int = 0,
    scale_rule: str = "floor",
    tensor_scales: Any = None,
    p_format: Any = None,
    v_format: Any = None,
    engine: str = "auto",
    **product: Any,
) -> Array:
    """Zero P's masked entries, quantize all of P and V along the token axis, and multiply.

    The arguments are those of `stdmm.causal_matmul`, but NVFP4's tensor scales may be left out:
    they are then computed from the data. `arithmetic` and `out_format` go to `stdmm.matmul`.
    """
    p_scale, v_scale = (None, None) if tensor_scales is None else tensor_scales
    options: dict[str, Any] = {"scale_rule": scale_rule, "engine": engine}
    masked = np.tril(p, offset)
    return stdmm.matmul(
        stdmm.quantize(masked, format, tensor_scale=p_scale, x_format=p_format, **options),
        stdmm.quantize(v, format, axis=-2, tensor_scale=v_scale, x_format=v_format, **options),
        engine=engine,
        **product,
    )
