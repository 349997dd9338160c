"""Every kind of hard data at once, in a product of any shape and with any optional inputs.

Each row of a small tile is of one kind, and the tile is repeated to fill the shape.
"""

from collections.abc import Collection

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import Format
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.generators.compact import PERIOD
from stdmm_conformance.generators.hard.parts import (
    Setting,
    Term,
    dense,
    exchanged,
    fitted,
    inner_products,
    power,
    spell,
    tensor,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.operations.drawing import band, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.registry import Size
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import repeated

ROWS = (
    *("parked", "layers", "tie", "cut", "ordinary", "subnormal"),
    *("overflow", "infinite", "wide", "ones", "invalid"),
)
SHORTEST = 16
"""The least K that has room for every kind."""
_COLUMNS, _SPOTS = 5, 7


def _spots(length: int) -> list[list[int]]:
    """Two lanes each: two spots at the start, three along the way, and two at the end."""
    inner = [4 + (length - 8) * n // 4 // 2 * 2 for n in (1, 2, 3)]
    return [[start, start + 1] for start in (0, 2, *inner, length - 4, length - 2)]


def _planted(setting: Setting) -> dict[str, dict[int, Term]]:
    """For each kind of row, its products at the spots."""
    pair, bits = setting.pair, setting.result.precision
    parked = min(pair.accumulator.precision - 6, pair.highest)
    high, middle = min(pair.highest, 110), min(pair.highest, 110) // 2
    lead, cut = min(pair.highest, 14), min(pair.highest, 30)
    over = min(pair.highest, top_exponent(pair.accumulator))
    return {
        "parked": {0: Term(1.5, parked), 6: Term(-1.5, parked)},
        "layers": {1: Term(1, high), 2: Term(1, middle), 4: Term(-1, high), 5: Term(-1, middle)},
        "tie": {
            0: Term(1, lead),
            3: Term(1, lead - bits),
            6: Term(1, max(pair.lowest, lead - 120)),
        },
        "cut": {0: Term(1, cut), 1: Term(-1, cut), 5: Term(-1, cut), 6: Term(1, cut)},
        "overflow": {1: Term(1, over), 2: Term(1, over), 4: Term(-1, over), 5: Term(-1, over)},
    }


def _background(stream: Stream, format: Format, kind: str) -> Array:
    shape, level = (1, PERIOD), max(-1, format.emin + 1)
    if kind == "subnormal":
        return dense(stream, format, shape, format.emin - 1, 3)
    if kind == "ones":
        return np.full(shape, power(2 - power(1, 1 - format.precision), level - 1))
    values = dense(stream, format, shape, *{"wide": (6, 30), "large": (9, 2)}.get(kind, (level, 3)))
    return -0.0 * np.abs(values) if kind == "tie" else values


def _scaled(stream: Stream, question: Question, spots: list[int], kinds: list[str]) -> Question:
    """The scales differ from block to block, except where products have to cancel."""
    for name in sorted(question.inputs.keys() & {"a_scales", "b_scales"}):
        turn, scales = np.transpose if name[0] == "b" else np.asarray, question.inputs[name]
        own = turn(scales.codes)
        near, far = (band(stream, scales.format, (len(own), PERIOD), -x, x) for x in (2, 11))
        # Narrow elements alone would add up exactly, in any order.
        is_far = [[name[0] == "a" and kind in ("parked", "layers", "wide")] for kind in kinds]
        drawn = repeated(np.where(np.resize(is_far, (len(own), 1)), far, near), own.shape)
        block = scaled_format_named(question.operand_format(name[0])).block
        kept = [spot // block for spot in spots]
        drawn[:, kept] = own[:, kept]
        if name == "a_scales" and "infinite" in kinds and question.inputs["a"].format.bits < 8:
            drawn[kinds.index("infinite"), kept[4]] = scales.format.nan_code
        question = with_inputs(question, **{name: Tensor(turn(drawn).copy(), scales.format)})
    return question


def _tile(stream: Stream, setting: Setting, kinds: list[str], count: int, length: int) -> Question:
    (own, other), spots = setting.pair.formats, _spots(length)
    first = "ones" if kinds[0] == "ones" else "ordinary"
    column_kinds = [first, "large", "ordinary", "wide", "ones"][:count]
    lines = [
        repeated(np.vstack([_background(stream, format, x) for x in names]), (len(names), length))
        for format, names in ((own, kinds), (other, column_kinds))
    ]
    planted, terms = _planted(setting), []
    for spot in range(_SPOTS):
        found = np.array([planted.get(kind, {}).get(spot, Term(0, 0)) for kind in kinds])
        terms.append(Term(found[:, :1], found[:, 1:].astype(np.int64)))
    spell(setting.pair, terms, spots, lines)
    late, special = spots[4][0] - 1, np.inf if own.has_infinity else np.nan
    for row, kind in enumerate(kinds if own.nan_code is not None else ()):
        if kind in ("infinite", "invalid"):
            lines[0][row, late] = special
        if kind == "invalid":
            lines[0][row, late % PERIOD] = -special
    lines[1][2:3, late] = 0
    question = setting.of_codes(*map(fitted, lines, (own, other)))
    return _scaled(stream, question, [lanes[0] for lanes in spots], kinds)


def _with_options(
    stream: Stream, setting: Setting, tile: Question, options: Collection[str], is_gemm: bool
) -> Question:
    """Half of the addends cancel their sums, so that the low bits of the rest show."""
    factor, sums = setting.pair.accumulator, inner_products(tile)
    shapes = [(1, 1), (len(sums), 1), (1, sums.shape[1]), sums.shape]
    inputs, alpha, beta = {}, np.ones((1, 1)), np.ones((1, 1))

    def addends(values: Array) -> Array:
        others = dense(stream, factor, sums.shape, 3 + 11 * stream.matrix(sums.shape, 0, 1), 9)
        return np.where(stream.matrix(sums.shape, 0, 1) == 0, -values, others)

    if "c" in options:
        inputs["c"] = tensor(addends(sums), factor)
        sums = inner_products(with_inputs(tile, **inputs))
    if "alpha" in options:
        alpha = dense(stream, factor, (1, 1) if is_gemm else stream.choice(shapes), 0, 2)
        inputs["alpha"] = tensor(alpha, factor)
    if "beta" in options:
        beta = dense(stream, factor, (1, 1), 1, 2)
        inputs["beta"] = tensor(beta, factor)
    if "bias" in options:
        rows, columns = stream.choice([*shapes[1:], sums.shape])
        with np.errstate(over="ignore"):
            values = addends(alpha * sums / beta)[:rows, :columns]
        inputs["bias"] = tensor(values, setting.result if is_gemm else factor)
    return with_inputs(tile, **inputs)


def tiled(tile: Question, rows: int, columns: int) -> Question:
    """The rows and the columns, repeated to so many. What was broadcast still is."""
    sizes, inputs = {"M": rows, "N": columns}, {}
    for name, x in tile.inputs.items():
        is_whole = name not in ("alpha", "bias")
        axes = zip(tile.record.inputs[name].axes, x.codes.shape, strict=True)
        first, second = (sizes.get(axis, n) if is_whole or n > 1 else n for axis, n in axes)
        inputs[name] = Tensor(repeated(x.codes, (first, second)), x.format)
    return with_inputs(tile, **inputs)


def mixed(
    stream: Stream,
    setting: Setting,
    size: Size,
    options: Collection[str] = (),
    is_gemm: bool = False,
    first: int = 0,
) -> Question:
    """The kinds run along the longer of M and N, from number `first` of `ROWS`."""
    rows, columns, length = size
    if columns > rows:
        turned = columns, rows, length
        return exchanged(mixed(stream, setting.exchanged, turned, options, is_gemm, first))
    kinds = [*ROWS[first:], *ROWS[:first]][:rows]
    tile = _tile(stream, setting, kinds, min(columns, _COLUMNS), length)
    tile = _with_options(stream, setting, tile, options, is_gemm)
    if "split" in options:
        tile = with_attributes(tile, split=32 * stream.choice([1, 1, 2, 3, 1 + length // 100]))
    return tiled(tile, rows, columns)
