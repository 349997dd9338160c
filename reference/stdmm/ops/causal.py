"""`stdmm.causal_matmul`."""

from dataclasses import replace
from typing import Any

import numpy as np

from stdmm.arrays import arguments
from stdmm.arrays.block_scaled import BlockScaled
from stdmm.arrays.codes import Array, Encoded, Factor, RoundingPlan, code_dtype
from stdmm.arrays.factors import read_factors
from stdmm.core.causal import TILE
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY32, INTEGERS
from stdmm.core.operation import PROFILES, Attributes
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm.core.values import ONE
from stdmm.engines import dispatch, reference
from stdmm.engines.problem import Problem
from stdmm.ops.quantization import quantizable_format
from stdmm.ops.request import build_problem


def _tensor_scale_codes(tensor_scales: Any, scaled: ScaledFormat) -> list[int | None]:
    if scaled != NVFP4:
        if tensor_scales is not None:
            raise InputError(f"{scaled.name} has no tensor scales: leave out tensor_scales")
        return [None, None]
    if isinstance(tensor_scales, np.ndarray):
        tensor_scales = list(np.atleast_1d(tensor_scales))
    if not isinstance(tensor_scales, tuple | list) or len(tensor_scales) != 2:
        raise InputError(
            "nvfp4 needs tensor_scales=(that of p, that of v), fixed beforehand: "
            "scales computed from the data would leak later tokens into every row"
        )
    return [
        arguments.tensor_scale_code(scale, f"tensor_scales[{side}]", positive=True)
        for side, scale in enumerate(tensor_scales)
    ]


def _quantized(source: Factor, stop: int, scaled: ScaledFormat, rule: str) -> Factor:
    past, g_code = Encoded(source.codes[..., :stop], source.format), source.tensor_scale_code
    codes, scale_codes = dispatch.quantize(past, scaled, rule, RoundingPlan("rne"), g_code, "auto")
    return Factor(codes, scaled.element, scaled, scale_codes, g_code)


def _product(a: Factor, b: Factor, attributes: Attributes, c: Array | None = None) -> Array:
    batch = np.broadcast_shapes(a.codes.shape[:-2], b.codes.shape[:-2])
    shape = (*batch, a.codes.shape[-2], b.codes.shape[-2])
    addend = None if c is None else Encoded(c, BINARY32)
    return dispatch.matmul(Problem(a, b, shape, attributes, addend, None, ONE, None), "auto")


def _diagonal(p: Factor, v: Factor, seen: int, past: Array, attributes: Attributes) -> Array:
    """Step 2 for the rows of one tile, of which the first reads `seen` positions."""
    if np.isfinite(Encoded(v.codes, v.format).binary64()).all():
        # Against finite values, a masked term and a trailing zero give the same bits.
        return _product(replace(p, codes=np.tril(p.codes, seen - 1)), v, attributes, past)
    rows = [
        _product(
            replace(p, codes=p.codes[..., row : row + 1, : seen + row]),
            replace(v, codes=v.codes[..., : seen + row]),
            attributes,
            past[..., row : row + 1, :],
        )
        for row in range(p.codes.shape[-2])
    ]
    return np.concatenate(rows, axis=-2)


def _by_tiles(problem: Problem, scaled: ScaledFormat, rule: str, offset: int) -> Array:
    """The same bits as `core.causal`, from whole-matrix operations."""
    p, v, attributes = problem.a, problem.b, problem.attributes
    codes = np.empty(problem.shape, code_dtype(attributes.result))
    if codes.size == 0:
        return codes
    end = offset + problem.shape[-2]
    all_v = _quantized(v, (end - 1) // TILE * TILE, scaled, rule)
    assert all_v.scale_codes is not None
    for start in range(offset // TILE * TILE, end, TILE):
        first, stop = max(start, offset), min(start + TILE, end)
        rows = slice(first - offset, stop - offset)
        past = _product(
            _quantized(replace(p, codes=p.codes[..., rows, :]), start, scaled, rule),
            replace(
                all_v,
                codes=all_v.codes[..., :start],
                scale_codes=all_v.scale_codes[..., : start // scaled.block],
            ),
            Attributes(attributes.profile, BINARY32),
        )
        codes[..., rows, :] = _diagonal(
            Factor(p.codes[..., rows, start:stop], p.format),
            Factor(v.codes[..., start:stop], v.format),
            first - start + 1,
            past,
            attributes,
        )
    return codes


def causal_matmul(
    p: Any,
    v: Any,
    *,
    format: str = "mxfp4",
    arithmetic: str = "exact",
    offset: int = 0,
    scale_rule: str = "floor",
    tensor_scales: Any = None,
    out_format: Any = None,
    p_format: Any = None,
    v_format: Any = None,
    engine: str = "auto",
) -> Array:
    """The block-quantized product P·V of attention, in which no row depends on a later token.

    A row has the same bits whether the sequence is computed whole or token by token.

    Args:
        p: unquantized weights, (..., rows, tokens). Entries after a row's position are not read.
        v: unquantized values, (..., tokens, N).
        format, scale_rule: as in `quantize`.
        arithmetic: "exact" or "blocked".
        offset: the position of p's first row.
        tensor_scales: for "nvfp4", which needs them, the tensor scales of p and of v.
        out_format, p_format, v_format, engine: as in `matmul`.

    Raises:
        InputError: the request is not valid.
    """
    scaled, rule = quantizable_format(format, scale_rule)
    engine = arguments.choice(engine, dispatch.ENGINES, "engine")
    profile = arguments.choice(arithmetic, PROFILES, "arithmetic")
    if isinstance(p, BlockScaled) or isinstance(v, BlockScaled):
        raise InputError("causal_matmul quantizes p and v itself: pass them unquantized")
    factors = read_factors(p, v, p_format, v_format, ("p", "v"))
    if factors.a.format in INTEGERS or factors.b.format in INTEGERS:
        raise InputError("p and v must not be integers: cast them to a floating type")
    rows, tokens = factors.a.codes.shape[-2:]
    offset = arguments.integer(offset, "offset")
    if offset < 0 or offset + rows > tokens:
        raise InputError(
            f"p's rows stand at positions {offset} to {offset + rows - 1}, but v has {tokens} "
            "tokens: offset must be at least 0, and v must reach the last row's position"
        )
    p_scale, v_scale = _tensor_scale_codes(tensor_scales, scaled)
    problem = replace(
        build_problem(factors, arithmetic=profile, out_format=out_format),
        a=replace(factors.a, tensor_scale_code=p_scale),
        b=replace(factors.b, tensor_scale_code=v_scale),
    )
    compute = reference.causal_matmul if engine == "reference" else _by_tiles
    codes = compute(problem, scaled, rule, offset)
    return Encoded(codes, problem.attributes.result).typed().reshape(factors.user_shape)
