"""Every kind of hard data at once, in a product of any shape and with any optional inputs.

Each row of a small tile is of one kind, and the tile is repeated to fill the shape.
"""

from collections.abc import Collection, Sequence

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
    tensor,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.operations.drawing import Shape, band, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.registry import Size
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import repeated

ROWS = (
    *("parked", "layers", "tie", "cut", "ordinary", "subnormal", "overflow"),
    *("infinite", "wide", "ones", "invalid", "zero", "last"),
)
_COLUMNS = 3
_HIGH, _MIDDLE, _LOW = range(3)

Spot = tuple[int, int]
"""One of the three stripes of K, and one of four places along it."""


def _planted(setting: Setting) -> dict[str, dict[Spot, Term]]:
    """For each kind of row, its products at the spots."""
    pair, bits = setting.pair, setting.result.precision
    parked = min(pair.accumulator.precision - 6, pair.highest)
    high, lead, cut = (min(pair.highest, exponent) for exponent in (110, 14, 30))
    over = min(pair.highest, top_exponent(pair.accumulator))
    return {
        "parked": {(_HIGH, 0): Term(1.5, parked), (_HIGH, 3): Term(-1.5, parked)},
        "layers": {
            **{(_HIGH, 0): Term(1, high), (_MIDDLE, 1): Term(1, high // 2)},
            **{(_HIGH, 3): Term(-1, high), (_MIDDLE, 2): Term(-1, high // 2)},
        },
        "tie": {
            (_HIGH, 0): Term(1, lead),
            (_MIDDLE, 1): Term(1, lead - bits),
            (_LOW, 3): Term(1, max(pair.lowest, lead - 120)),
        },
        "cut": {(_HIGH, n): Term(sign, cut) for n, sign in enumerate((1, -1, -1, 1))},
        "overflow": {(_HIGH, n): Term(sign, over) for n, sign in enumerate((1, 1, -1, -1))},
    }


def _backgrounds(stream: Stream, format: Format, kinds: Sequence[str], period: int) -> Array:
    level = max(-1, format.emin + 1)
    bands = {"subnormal": (format.emin - 1, 3), "wide": (6, 30), "signs": (9, 0), "cut": (0, 12)}
    tops, spreads = np.array([bands.get(kind, (level, 3)) for kind in kinds]).T[:, :, None]
    values = dense(stream, format, (len(kinds), period), tops, spreads)
    values[np.isin(kinds, "ones")] = power(2 - power(1, 1 - format.precision), level - 1)
    values[np.isin(kinds, ("tie", "zero"))] *= 0
    is_level = np.isin(kinds, "signs")
    values[is_level] = np.copysign(values[is_level, :1], values[is_level])
    return values


def _plant(
    stream: Stream, setting: Setting, kinds: list[str], lines: list[Array], period: int
) -> list[int]:
    """In three stripes of K the columns hold a constant, and the rows only their planted terms.

    So the lines stay periodic but for those terms, whose lanes are returned.
    """
    (own, other), length, planted = setting.pair.formats, lines[0].shape[1], _planted(setting)
    if length < 2 * period or not planted.keys() & kinds:
        return []
    levels = np.clip([55, -3, -60], other.least_exponent, top_exponent(other))
    lanes = []
    for level, start in zip(levels, stream.shuffled(range(period)), strict=False):
        lines[0][:, start::period], lines[1][:, start::period] = 0, power(1, level)
        stripe = range(start, length, period)
        inner = stripe[stream.between(2, len(stripe) - 2)] if len(stripe) > 3 else None
        lanes.append([*stripe[:2], inner, stripe[-1]] if inner else [stripe[0], stripe[-1]] * 2)
    # So the bit that breaks a tie has each sign, or is missing.
    lines[1][:, lanes[_LOW][0] :: period] *= np.array([[1], [-1], [0]])[: len(lines[1])]
    used = []
    for row, kind in enumerate(kinds):
        for (which, place), term in planted.get(kind, {}).items():
            exponent = np.clip(term.exponent - levels[which], own.least_exponent, top_exponent(own))
            lines[0][row, lanes[which][place]] = power(term.significand, exponent)
            used.append(lanes[which][place])
    return used


def _scaled(stream: Stream, question: Question, spots: list[int], kinds: list[str]) -> Question:
    """The scales differ from block to block, except where products have to cancel."""
    for name in sorted(question.inputs.keys() & {"a_scales", "b_scales"}):
        turn, scales = np.transpose if name[0] == "b" else np.asarray, question.inputs[name]
        own = turn(scales.codes)
        near, far = (band(stream, scales.format, (len(own), PERIOD), -x, x) for x in (2, 15))
        # Narrow elements alone would add up exactly, in any order.
        is_far = [[name[0] == "a" and kind not in ("tie", "ordinary")] for kind in kinds]
        drawn = repeated(np.where(np.resize(is_far, (len(own), 1)), far, near), own.shape)
        block = scaled_format_named(question.operand_format(name[0])).block
        for row, kind in enumerate(kinds if name[0] == "a" else ["cut"] * len(own)):
            kept = [spot // block for spot in spots if kind in ("tie", "cut", "parked", "layers")]
            drawn[row, kept] = own[row, kept]
            if kind == "invalid" and question.inputs["a"].format.nan_code is None:
                drawn[row, stream.between(0, own.shape[1] - 1)] = scales.format.nan_code
        question = with_inputs(question, **{name: Tensor(turn(drawn).copy(), scales.format)})
    return question


def _tile(stream: Stream, setting: Setting, kinds: list[str], count: int, length: int) -> Question:
    own, other = setting.pair.formats
    period = 11 if own.bits <= 8 and length >= 44 else 7
    first = "ones" if kinds[0] == "ones" else stream.choice(["ordinary", "wide"])
    column_kinds = [first, "ordinary" if first == "wide" else "wide", "signs"][:count]
    lines = [
        repeated(_backgrounds(stream, format, names, period), (len(names), length))
        for format, names in ((own, kinds), (other, column_kinds))
    ]
    spots = _plant(stream, setting, kinds, lines, period)
    anywhere, special = stream.between(0, length - 1), np.inf if own.has_infinity else np.nan
    places = {"infinite": [anywhere], "invalid": [0, anywhere], "last": [length - 1]}
    for row, kind in enumerate(kinds if own.nan_code is not None else ()):
        for place in places.get(kind, ()):
            lines[0][row, place] = stream.choice([special, -special, special, -special, np.nan])
    if "invalid" in kinds and own.has_infinity and anywhere:
        # In the first column its two infinities have unlike signs.
        row = lines[0][kinds.index("invalid")]
        row[0] = np.copysign(row[0], -row[anywhere]) * np.sign(
            lines[1][0, [0, anywhere]].prod() or 1
        )
    lines[1][2:3, anywhere] *= anywhere in spots
    question = setting.of_codes(*map(fitted, lines, (own, other)))
    return _scaled(stream, question, spots, kinds)


def _split(stream: Stream, length: int, options: Collection[str]) -> int:
    counts = [n for n in (1, 1, 1, 2, 2, 3, 4, 8, 16, 1 + length // 100) if 32 * n < length]
    named = [n for n in range(1, -(-length // 32)) if f"split-{32 * n}" in options]
    return 32 * stream.choice(named or counts or [1, 2])


def with_options(
    stream: Stream, setting: Setting, tile: Question, options: Collection[str], is_gemm: bool
) -> Question:
    """Half of the addends cancel their sums, so that the low bits of the rest show.

    `alpha` and `bias` have any shape, unless it is named too, as by `alpha-m`: `1`, `m`, `n`, `mn`.
    `split-64` names its length, if K has room for it, and `alpha=-1` or `beta=0` a single value.
    With `c-n`, all the rows of c are alike.
    """
    fixed = {name: float(x) for name, _, x in (option.partition("=") for option in options) if x}
    if "split" in options:
        split = int(fixed.get("split", _split(stream, tile.length("K"), options)))
        tile = with_attributes(tile, split=split)
    if not any(name in options for name in ("c", "alpha", "beta", "bias")):
        return tile
    factor, sums = setting.pair.accumulator, inner_products(tile)
    shapes = {"1": (1, 1), "m": (len(sums), 1), "n": (1, sums.shape[1]), "mn": sums.shape}
    inputs, alpha, beta = {}, np.ones((1, 1)), np.ones((1, 1))

    def shape_of(name: str, usual: list[str]) -> Shape:
        return shapes[stream.choice([x for x in shapes if f"{name}-{x}" in options] or usual)]

    def addends(values: Array) -> Array:
        others = dense(stream, factor, sums.shape, 3 + 11 * stream.matrix(sums.shape, 0, 1), 9)
        drawn = np.where(stream.matrix(sums.shape, 0, 1) == 0, -values, others)
        if drawn.size > 12:
            at = stream.matrix((2,), 1, drawn.size - 1)
            drawn.flat[at] = -0.0, stream.choice([np.inf, -np.inf, np.nan])
        return drawn

    if "c" in options:
        rows, columns = next(
            (x for name, x in shapes.items() if f"c-{name}" in options), sums.shape
        )
        inputs["c"] = tensor(repeated(addends(sums)[:rows, :columns], sums.shape), factor)
        sums = inner_products(with_inputs(tile, **inputs)) if "bias" in options else sums
    if "alpha" in options:
        alpha = dense(stream, factor, shape_of("alpha", ["1"] if is_gemm else [*shapes]), 0, 2)
        if alpha.size > 2:
            alpha.flat[stream.choice([0, -1])] = stream.choice([1, 1, 0, 3])
        alpha = np.array(fixed.get("alpha", alpha))
        inputs["alpha"] = tensor(alpha, factor)
    if "beta" in options:
        beta = dense(stream, factor, (1, 1), 1, 2)
        inputs["beta"] = tensor(fixed.get("beta", beta), factor)
    if "bias" in options:
        rows, columns = shape_of("bias", ["m", "n", "mn", "mn"])
        with np.errstate(over="ignore", invalid="ignore"):
            values = addends(alpha * sums / (fixed.get("beta") or beta))[:rows, :columns]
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
    first: int | None = None,
) -> Question:
    """The kinds run along the longer of M and N, from number `first` of `ROWS`.

    By default the last line is of the first kind, which shows the most.
    """
    rows, columns, length = size
    most, least = max(rows, columns), min(rows, columns, _COLUMNS)
    start = (1 - most) % len(ROWS) * (most > len(ROWS)) if first is None else first
    kinds = [*ROWS[start:], *ROWS[:start]][:most]
    if columns > rows:
        tile = exchanged(_tile(stream, setting.exchanged, kinds, least, length))
    else:
        tile = _tile(stream, setting, kinds, least, length)
    return tiled(with_options(stream, setting, tile, options, is_gemm), rows, columns)
