"""One block, with each hard situation in every lane, and every pair of lanes meeting."""

import numpy as np

from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.blocked import WINDOW_BITS
from stdmm.core.formats import Format
from stdmm_conformance.generators.hard.parts import (
    Construction,
    Setting,
    dense,
    fitted,
    power,
    rescaled,
    significands,
    signs,
    with_inputs,
    with_residue,
)
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.operations.drawing import edge_codes, from_ranks, special_codes, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream

_SPREADS = (0, 1, 3, 6, 12, 20, 40, 300)
_RISES = ((1, 2), (2, 2), (5, 4), (9, 16), (17, 8), (28, 29), (70, 38))


def _ranks(stream: Stream, format: Format) -> Array:
    """Every rank of a small format; else the subnormals, each exponent, and all runs of ones.

    A run from the top, alone or with one more bit, is an infinity or a NaN in some other format.
    """
    bits, width = format.precision - 1, format.largest_rank.bit_length()
    if format.bits <= 8:
        return np.arange(format.largest_rank + 1)
    fields = np.arange(1, (format.largest_rank >> bits) + 1)
    fields = np.repeat(fields, max(240 // len(fields), 1))[:: 1 + len(fields) // 150 * (bits > 10)]
    fractions = power(significands(stream, format.precision, (1, len(fields)))[0] - 1, bits)
    ranks = [0, format.largest_rank, *(fields << bits | fractions.astype(np.int64)).tolist()]
    ranks += [rank for bit in range(bits + 1) for rank in (1 << bit, (2 << bit) - 1)]
    if format.bits == 16:
        runs = (
            (1 << width) - (1 << end) | 1 << bit >> 1 for end in range(15) for bit in range(end)
        )
        ranks += [*range(1 << bits), *runs]
    return np.unique([rank for rank in ranks if rank <= format.largest_rank])


def rotations(cycle: Array, length: int, side: int) -> Array:
    """Lines that start at each place of an odd cycle. As A, or as B, they have a short recipe."""
    if side:
        return np.resize(cycle, (length, len(cycle) + 1)).T
    return np.resize(cycle, (len(cycle), length))


def _codes(stream: Stream, setting: Setting, variant: int) -> Question:
    """The codes rise and fall through the rows, so that each is among others of its size."""
    (own, other), length = setting.pair.formats, setting.pair.length
    ranks = _ranks(stream, own)
    negative = stream.matrix(ranks.shape, 0, 1) == 1
    both = np.append(from_ranks(ranks, negative, own), from_ranks(ranks, ~negative, own)[::-1])
    cycle = np.append(both, both[:1])
    columns = dense(stream, other, (2, length), np.array([[-6], [9]]), 1)
    return setting.of_codes(rotations(cycle, length, variant), fitted(columns, other))


def not_finite(format: Format) -> list[int]:
    """The infinities, and a NaN for each bit of the payload, or whatever the format has."""
    codes = special_codes(format)
    if not format.has_infinity:
        return codes
    bits = range(format.precision - 1)
    payloads = [codes[bit % 2] | 1 << (bit + format.padding) for bit in bits]
    return [*codes[:2], *payloads, codes[-1]]


def _specials(stream: Stream, setting: Setting, variant: int) -> Question:
    """One in each row, against columns of each sign, of the least values and of zeros."""
    (own, other), length = setting.pair.formats, setting.pair.length
    codes = not_finite(own)
    rows = np.tile(fitted(dense(stream, own, (1, length), 1, 2), own), (len(codes) * length, 1))
    rows[np.arange(len(rows)), np.arange(len(rows)) % length] = np.array(codes, rows.dtype).repeat(
        length
    )
    ordinary = dense(stream, other, (1, length), 1, 2)
    least = power(np.sign(ordinary), other.least_exponent)
    columns = np.vstack([ordinary, -ordinary, least, 0 * ordinary])
    return setting.of_codes(rows, fitted(columns, other))


def _infinities(stream: Stream, setting: Setting, variant: int) -> Question:
    """An infinity in lane p meets, in lane q, another of each sign, or a zero."""
    pair, length = setting.pair, setting.pair.length
    eye = np.eye(length, dtype=bool)

    def lines(*values: float) -> Array:
        return np.vstack([np.where(eye, value, 1.5) for value in values])

    others = (np.inf, -np.inf) if pair.formats[1].has_infinity else (-1,)
    return setting.of_values(lines(np.inf, -np.inf), lines(*others, 0))


def _top_levels(stream: Stream, pair: Pair, reach: int) -> list[int]:
    """An exponent for each side, high enough for `reach` below it, and in range together."""
    found = []
    for format in pair.formats:
        top = top_exponent(format)
        found.append(stream.between(min(format.least_exponent + reach + 2, top), top))
    excess = sum(found) - int(np.clip(sum(found), -100, 118))
    return [found[0] - excess // 2, found[1] - excess // 2]


def _rivals(stream: Stream, setting: Setting, variant: int) -> Question:
    """Row p is raised in lane p, and column q in lane q. Those two contend for the window."""
    length, rises = setting.pair.length, _RISES[variant]
    lines = []
    for format, top, rise in zip(
        setting.pair.formats, _top_levels(stream, setting.pair, max(rises)), rises, strict=True
    ):
        low = dense(stream, format, (1, length), top - rise, int(rise > 2))
        high = dense(stream, format, (length, 1), top, 2 * (max(rises) > 2) + (variant == 1))
        lines.append(np.where(np.eye(length, dtype=bool), high, low))
    question = rescaled(stream, setting.of_values(*lines))
    return with_residue(setting, question) if max(rises) > 8 else question


def _cancelling(stream: Stream, setting: Setting, variant: int) -> Question:
    """Lane p of row p and lane q of column q give large products, which cancel."""
    formats, length = setting.pair.formats, setting.pair.length
    # The top binade of e4m3 lacks its largest significand.
    tops = {x: top_exponent(x) - (x.name == "e4m3") for x in formats}
    rise = min(*(tops[x] - x.emin for x in formats), (29, 17)[variant])
    lines = []
    for format, sign in zip(formats, (1, -1), strict=True):
        low = dense(stream, format, (length, 1), min(tops[format], 24) - rise, 0)
        lines.append(np.where(np.eye(length, dtype=bool), sign * power(low, rise), low))
    return setting.of_values(*lines)


def _window(stream: Stream, setting: Setting, lane: int) -> Question:
    """This lane sets the window, and another cancels it. The rest lie about the cut."""
    pair, count = setting.pair, 5
    other = (lane + stream.between(1, pair.length - 1)) % pair.length
    lines = []
    for format, sign in zip(pair.formats, (-1, 1), strict=True):
        top = min(top_exponent(format), 15)
        depth = min(18, top - format.least_exponent) - stream.matrix((count, 1), 0, 7)
        values = dense(stream, format, (count, pair.length), top - np.maximum(depth, 0), 8)
        values[:, [lane]] = dense(stream, format, (count, 1), top, 0)
        values[:, other] = sign * values[:, lane]
        lines.append(values)
    return setting.of_values(*lines)


def _subnormal_leaders(stream: Stream, setting: Setting, variant: int) -> Question:
    """The rows are subnormal, with each leading bit. In column q, lane q sets the window."""
    (own, other), length = setting.pair.formats, setting.pair.length
    leading = own.least_exponent + np.arange(min(own.precision, 12))[:, None]
    rows = dense(stream, own, (len(leading), length), leading, 0)
    top = top_exponent(other)
    low = dense(stream, other, (1, length), max(top - 27, other.emin), 8)
    columns = np.where(np.eye(length, dtype=bool), dense(stream, other, (length, 1), top, 0), low)
    return with_residue(setting, setting.of_values(rows, columns))


def _leaders(stream: Stream, setting: Setting, variant: int) -> Question:
    """Each code sets the window and cancels, and a run of ones lies across the cut.

    Of a larger format, the first and the last code of some thirty binades do.
    """
    own, other = setting.pair.formats
    codes = np.arange(1 << min(own.bits, 8), dtype=np.uint8)
    if own.bits <= 8:
        leaders = Encoded(codes, own).binary64()
    else:
        top = top_exponent(own)
        exponents = [*range(own.least_exponent, own.emin), *range(own.emin, top, 1 + top // 9), top]
        leaders = power([[1], [-1], [2 - 2**-11], [2**-11 - 2]], exponents).ravel()
    leaders = leaders[np.isfinite(leaders), None]
    small = power(1, np.maximum(np.frexp(leaders)[1] - 18, own.least_exponent))
    top = min(top_exponent(other), 15)
    levels = np.maximum(top - np.arange(12, 40, min(other.precision, 6)), other.least_exponent)
    ones = power(2 - power(1, 1 - other.precision), np.unique(levels))[:, None]
    large = np.full(ones.shape, power(1, top))
    lines = np.hstack([leaders, leaders, small]), np.hstack([large, -large, ones])
    return setting.of_values(*lines)


def _idle(stream: Stream, setting: Setting, variant: int) -> Question:
    """Zeros stand against large values, which must not move the window of the small ones."""
    (own, other), length, count = setting.pair.formats, setting.pair.length, 10
    idle = (np.arange(length) >> variant // 2) % 2 == variant % 2
    floors = [max(format.least_exponent, -74 + 16 * (variant % 2)) for format in (own, other)]
    small = [
        dense(stream, format, (count, length), floor + stream.matrix((count, 1), 0, 12), 12)
        for format, floor in zip((own, other), floors, strict=True)
    ]
    large = dense(
        stream, other, (count, length), top_exponent(other), stream.matrix((count, 1), 0, 17) ** 2
    )
    rows, columns = np.where(idle, 0 * small[0], small[0]), np.where(idle, large, small[1])
    return with_residue(setting, setting.of_values(rows, columns))


def scattered(stream: Stream, setting: Setting, spread: int, shape: tuple[int, int]) -> Question:
    """Random lines, some of one sign and some mostly zero, at levels that keep the sum in range."""
    pair, lines = setting.pair, []
    for format, top, count in zip(
        pair.formats, _top_levels(stream, pair, spread), shape, strict=True
    ):
        size = count, pair.length
        values = dense(stream, format, size, top - stream.matrix((count, 1), 0, 3), spread)
        negative, zero = (
            stream.matrix(size, 0, 15) < np.array(shares)[stream.matrix((count, 1), 0, 5)]
            for shares in ([0, 1, 8, 8, 14, 16], [0, 0, 0, 0, 4, 13])
        )
        lines.append(np.where(negative, -1, 1) * np.where(zero, 0, np.abs(values)))
    return rescaled(stream, setting.of_values(*lines))


def _spreads(stream: Stream, setting: Setting, variant: int) -> Question:
    return with_residue(
        setting,
        scattered(
            stream,
            setting,
            _SPREADS[variant],
            (18, 18) if setting.pair.a == setting.pair.b else (8, 8),
        ),
    )


def _significands(stream: Stream, setting: Setting, variant: int) -> Question:
    """Each lane takes a part of A's significands and a part of B's, so that all pairs meet.

    The signs of the lanes alternate, so the sum keeps its last bit.
    """
    pair, lines = setting.pair, []
    lane = np.arange(pair.length)
    parts = lane % 4, (lane // 4 + variant) % 4
    for format, part in zip(pair.formats, parts, strict=True):
        bits = min(format.precision - 1, 10)
        count = max((1 << bits) // 4, 1)
        order = np.argsort(stream.matrix((count, pair.length), 0, 1 << 60), axis=0, kind="stable")
        lines.append((-1) ** part * (1 + power((part * count + order) % (1 << bits), -bits)))
    return setting.of_values(*lines)


def _full(stream: Stream, setting: Setting, variant: int) -> Question:
    """Nearly the largest significands, of one exponent, with every count of negative lanes."""
    pair, lines = setting.pair, []
    for format, count in zip(pair.formats, (pair.length + 1, 12), strict=True):
        short = stream.matrix((count, pair.length), 0, 3) // 3 * (np.arange(count)[:, None] % 2)
        level = top_exponent(format) - (format.name == "e4m3") if variant else 0
        lines.append(power(2 - power(1 + short, 1 - format.precision), min(level, 50)))
    lanes = np.array(stream.shuffled(range(pair.length)))
    lines[0] *= np.where(lanes < np.arange(pair.length + 1)[:, None], -1, 1)
    lines[1] *= signs(stream, (12, 1))
    return with_residue(setting, setting.of_values(*lines))


def _scale_pairs(stream: Stream, setting: Setting, variant: int) -> Question:
    """Every scale of A against every scale of B, in one run of the block and then in the next.

    In `exact`, and in binary32, only those at the edges and those that are not finite are taken.
    """
    lines, scales = [], {}
    for side, format, scaled in zip("ab", setting.pair.formats, setting.pair.scaled, strict=True):
        assert scaled is not None
        chosen = list(range(1 << min(scaled.scale.bits, 8)))
        if scaled.scale.bits > 8 or setting.profile == "exact":
            chosen = [*edge_codes(scaled.scale), *special_codes(scaled.scale)]
        count, length = len(chosen), variant * scaled.block + 1
        lines.append(np.tile(dense(stream, format, (1, length), 1, 1), (count, 1)))
        codes = np.full((count, variant + 1), 1, code_dtype(scaled.scale))
        codes[:, variant] = chosen
        scales[f"{side}_scales"] = Tensor(codes if side == "a" else codes.T.copy(), scaled.scale)
    return with_inputs(setting.of_values(*lines), **scales)


def _runs(pair: Pair) -> int:
    """The runs in a block, where both sides have scales of one format."""
    formats = {scaled and scaled.scale.name for scaled in pair.scaled}
    return 0 if None in formats or len(formats) > 1 else 2 if formats == {"ue4m3"} else 1


CODES = Construction(
    "codes", _codes, lambda _: 2, "FMT-DECODE FMT-SUBNORMAL", "One lane misreads a code."
)
SPECIALS = Construction(
    "specials",
    _specials,
    lambda pair: int(pair.formats[0].nan_code is not None),
    "SPC-NAN SPC-INFINITY SPC-CANONICAL",
    "One lane misses an infinity, its sign, or a bit of a NaN's payload.",
    True,
)
INFINITIES = Construction(
    "infinities",
    _infinities,
    lambda pair: int(pair.formats[0].has_infinity),
    "SPC-NAN SPC-INFINITY",
    "Two lanes do not see each other's infinities, or take each other's zeros.",
    True,
)
RIVALS = Construction(
    "rivals", _rivals, lambda _: len(_RISES), "BLK-EXPONENT", "Two exponents are compared wrongly."
)
CANCELLING = Construction(
    "cancelling", _cancelling, lambda _: 2, "BLK-CUT", "Two lanes are added before they are cut."
)
WINDOW = Construction(
    "window", _window, lambda x: x.length, "BLK-EXPONENT BLK-CUT", "One lane is cut wrongly."
)
SUBNORMAL_LEADERS = Construction(
    "subnormal-leaders",
    _subnormal_leaders,
    lambda _: 1,
    "BLK-EXPONENT FMT-SUBNORMAL",
    "In one lane, a subnormal does not count at its leading bit.",
    True,
)
LEADERS = Construction(
    "leaders",
    _leaders,
    lambda pair: int(pair.highest - pair.lowest > WINDOW_BITS),
    "BLK-EXPONENT",
    "One code bids the wrong exponent.",
    True,
)
IDLE = Construction(
    "idle", _idle, lambda _: 4, "BLK-EXPONENT", "In one lane, a zero product counts.", True
)
SPREADS = Construction(
    "spreads", _spreads, lambda _: len(_SPREADS), "BLK-CUT", "Any bit of a block's sum is wrong."
)
SIGNIFICANDS = Construction(
    "significands", _significands, lambda _: 1, "SPC-PRODUCT", "One pair multiplies wrongly."
)
FULL = Construction(
    "full", _full, lambda _: 2, "BLK-CUT", "A block's sum has too few bits, or miscounts signs."
)
SCALE_PAIRS = Construction(
    "scale-pairs", _scale_pairs, _runs, "FMT-SCALE SCL-SPECIAL", "Two scales multiply wrongly."
)
KINDS = (
    *(CODES, SPECIALS, INFINITIES, RIVALS, CANCELLING, WINDOW),
    *(LEADERS, SUBNORMAL_LEADERS, IDLE, SPREADS, SIGNIFICANDS, FULL, SCALE_PAIRS),
)
