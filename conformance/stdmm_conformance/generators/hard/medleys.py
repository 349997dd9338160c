"""Random products for any pair of formats. Each line has a style, and each c a relation to its sum.

The other constructions each aim at one situation. These mix many, for those that nobody named.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.formats import Format, format_named
from stdmm.core.scaling import ScaledFormat
from stdmm_conformance.generators.hard.edges import near_edges
from stdmm_conformance.generators.hard.parts import (
    FAST,
    Construction,
    Setting,
    fitted,
    one_of,
    power,
    significands,
    signs,
    tensor,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.operations.drawing import (
    Shape,
    edge_codes,
    special_codes,
    sprinkled,
    top_exponent,
)
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream

REGIONS = ("middle", "low", "high", "anywhere", "opposed", "opposed", "sunk", "sunk", "special")
"""Where the lines lie. In `opposed` the least of A meet the greatest of B, and in `sunk` about 1.

Variants take sides in turn, so those two stand twice.
"""
_SPREADS = (0, 1, 3, 3, 6, 12, 20, 30, 45, 300)
_MOTIFS = ((0, 1), (0, 1), (1, 1), (1, 1), (1, 3), (2, 3), (1, 5), (3, 7), (1, 15), (1, 255))

Band = tuple[int, int]
"""The least and the greatest exponent at which a line may begin."""


def drawn_from(stream: Stream, shape: Shape, options: Sequence[float]) -> Array:
    """One of the options in each place."""
    return np.array(options)[stream.matrix(shape, 0, len(options) - 1)]


def patterns(stream: Stream, precision: int, shape: Shape) -> Array:
    """From 1 up to 2. Half have three stretches of bits, each of which repeats a short motif."""
    bits = max(precision - 1, 1)
    fills, fractions = [((1 << bits) - 1) * n // d for n, d in _MOTIFS], np.zeros(shape, np.int64)
    for length in (bits, *stream.matrix((2, *shape), 0, bits)):
        low = (1 << length) - 1
        fractions = fractions & ~low | drawn_from(stream, shape, fills) & low
    is_plain = stream.matrix(shape, 0, 1) == 0
    return np.where(is_plain, significands(stream, precision, shape), 1 + power(fractions, -bits))


def _depths(stream: Stream, shape: Shape) -> Array:
    """From 0 to 1 along each line: at random, falling, rising, in steps, or but for outliers."""
    count, length = shape
    noise, place = stream.matrix(shape, 0, 64) / 64, np.arange(length) / length
    steps = stream.matrix((count, length // 16 + 1), 0, 3).repeat(16, axis=1)[:, :length] / 3
    contours = [noise, noise, noise, place, 1 - place, steps, noise > 2 / length, noise > 0.4]
    return one_of(stream, (count, 1), contours)


def varied(
    stream: Stream, format: Format, shape: Shape, band: Band, spreads: Sequence[int] = _SPREADS
) -> Array:
    """Lines of nonzero values, each with its own height, spread, contour and share of signs."""
    each, least = (shape[0], 1), format.least_exponent
    tops = np.clip(stream.matrix(each, *band), least, top_exponent(format))
    reach = np.minimum(drawn_from(stream, each, spreads), tops - least) * (shape[1] > 1)
    negative = stream.matrix(shape, 0, 15) < drawn_from(stream, each, (0, 1, 8, 8, 8, 16))
    magnitudes = patterns(stream, format.precision, shape)
    exponents = tops - np.rint(_depths(stream, shape) * reach)
    return power(np.where(negative & format.signed, -magnitudes, magnitudes), exponents)


def _with_zeros(stream: Stream, values: Array) -> Array:
    """Some lines are sparse, and some lack whole stretches."""
    (count, length), each = values.shape, (len(values), 1)
    shares = drawn_from(stream, each, (0, 0, 0, 0, 3, 13 if length > 4 else 0))
    gaps = stream.matrix((count, length // 32 + 1), 0, 7 if length > 32 else 63) == 0
    is_zero = (stream.matrix(values.shape, 0, 15) < shares) | gaps.repeat(32, axis=1)[:, :length]
    return values * ~is_zero


def bands(setting: Setting, region: str) -> dict[str, Band]:
    """For each operand and its scales. At the ends of the result they share the way there."""
    pair, result = setting.pair, setting.result
    formats = dict(zip("ab", pair.formats, strict=True))
    formats |= {f"{x}_scales": y.scale for x, y in zip("ab", pair.scaled, strict=True) if y}
    ends = {name: (x.least_exponent, top_exponent(x)) for name, x in formats.items()}
    if region == "anywhere":
        return ends
    levels = {name: min(top, 13) if name in "ab" else 0 for name, (_, top) in ends.items()}
    if region in ("opposed", "sunk"):
        for name, (least, top) in ends.items():
            levels[name] = (top if region == "opposed" else 0) if name[0] == "b" else least
        return {x: (y - 1, y + formats[x].precision * (x[0] == "a")) for x, y in levels.items()}
    goals = {"low": result.emin - result.precision // 3, "high": top_exponent(result) - 1}
    goal = goals.get(region, min(sum(levels.values()), top_exponent(result) - 4))
    for share in (2, 1):
        for name in reversed(levels):
            moved = levels[name] + (goal - sum(levels.values())) // share
            levels[name] = int(np.clip(moved, *ends[name]))
    reach = result.precision // 3 if region == "low" else 1
    return {name: (level - reach, level + reach) for name, level in levels.items()}


def _notable(format: Format) -> list[int]:
    return [*edge_codes(format), *special_codes(format)[:2] * 5, *special_codes(format)]


def medley(stream: Stream, setting: Setting, region: str, count: int, length: int) -> Question:
    """So many rows and columns, with no c."""
    blank = setting.of_codes(*np.zeros((2, count, length)))
    inputs, where = {}, bands(setting, region)
    for name, x in blank.inputs.items():
        turn, is_scale = np.transpose if name[0] == "b" else np.asarray, name not in "ab"
        shape = turn(x.codes).shape
        values = varied(stream, x.format, shape, where[name], (0, 2, 15) if is_scale else _SPREADS)
        codes = fitted(values if is_scale else _with_zeros(stream, values), x.format)
        if region == "special":
            zeros = [0] * 3 * (is_scale and x.format.has_zero)
            codes = sprinkled(stream, codes, _notable(x.format) + zeros, shape[1] + 1)
        inputs[name] = Tensor(turn(codes).copy(), x.format)
    return with_inputs(blank, **inputs)


def finite_results(question: Question) -> Array:
    """The results in binary64, with 0 for any that is not finite."""
    ((format, _),) = question.outputs().values()
    values = Tensor(FAST.answer(question)["d"], format).binary64()
    return np.where(np.isfinite(values), values, 0)


def related(stream: Stream, high: Array, low: Array, result: Format, format: Format) -> Array:
    """Addends that cancel a sum to any depth, lie at any distance, or bring it to a tie or an edge.

    `high` is each sum in the result's format, and `low` what that leaves of it.
    """
    bits, top, shape = result.precision, top_exponent(format), high.shape
    level = np.where(high == 0, result.least_exponent, np.frexp(high)[1] - 1)
    sign = signs(stream, shape)
    other, ones = sign * patterns(stream, format.precision, shape), 2 - 2.0 ** (1 - bits)

    def at(values: Array, nearest: int, farthest: int) -> Array:
        exponents = level + stream.matrix(shape, nearest, farthest)
        return power(values, np.clip(exponents, format.least_exponent, top))

    with np.errstate(over="ignore"):
        half = np.maximum(level, result.emin) - bits
        tie = power(stream.matrix(shape, -1, 1) + np.sign(low), half) - low
        edge = sign * drawn_from(stream, shape, near_edges(result).tolist())
        relations = [
            *(-high, -high, tie, tie, at(other, -bits - 2, 0) - high, -high - low),
            *(at(other, -2 * bits - 4, bits + 4), at(other, -3, 2), at(other, -top, top)),
            at(sign * drawn_from(stream, shape, (1, 1, ones)), bits - 3, bits + 3),
            *(at(sign, -2, 2) - high, edge - high, edge, sign * 0.0),
        ]
    return one_of(stream, shape, relations)


def related_to(stream: Stream, question: Question, name: str, format: Format) -> Array:
    """Such values for the input `c` or `bias`, which the question lacks."""
    high = finite_results(question)
    rest = with_inputs(question, **{name: tensor(-high, format)})
    # In `blocked`, c would change how the blocks round.
    profile = "exact" if name == "c" else question.profile
    low = finite_results(with_attributes(rest, profile=profile, out_format="binary64"))
    return related(stream, high, low, format_named(question.destination), format)


def with_notables(stream: Stream, x: Tensor, one_in: int) -> Tensor:
    """Some of the codes give way to the format's edges, infinities and NaNs."""
    return Tensor(sprinkled(stream, x.codes, _notable(x.format), one_in), x.format)


def with_related_c(stream: Stream, setting: Setting, question: Question, region: str) -> Question:
    """In the region `special`, much of c is notable too."""
    format = setting.pair.accumulator
    c = tensor(related_to(stream, question, "c", format), format)
    return with_inputs(question, c=with_notables(stream, c, 3) if region == "special" else c)


def _length(stream: Stream, pair: Pair, kind: str) -> int:
    """With `blocks`, two of the longest that the pair has, and some of a third."""
    step = max(pair.length, *(x.block if x else 8 for x in pair.scaled))
    lengths = {
        "short": stream.choice([1, 1, 2, 3]),
        "block": pair.length - stream.choice([0, 0, 1]),
        "blocks": step * (2 if step <= 32 else 1) + stream.between(1, min(step, 40)),
        "segments": stream.between(97, 130),
        "long": stream.between(135, 290),
    }
    return lengths[kind]


def of_size(**counts: int) -> list[Construction]:
    """For each named length of K, a kind with so many lines and a variant for each region."""

    def kind(name: str, count: int) -> Construction:
        def make(stream: Stream, setting: Setting, variant: int) -> Question:
            region, length = REGIONS[variant], _length(stream, setting.pair, name)
            question = medley(stream, setting, region, count, length)
            if name == "segments":
                question = with_attributes(question, split=stream.choice([32, 32, 64, 96]))
            if setting.out or (length > 32 and stream.between(0, 2) == 0):
                return question
            return with_related_c(stream, setting, question, region)

        fault = "Any that mixed random data can show."
        return Construction(f"medley-{name}", make, lambda _: len(REGIONS), "OP-ELEMENT", fault)

    return [kind(*x) for x in counts.items()]


def _notable_lines(format: Format, scaled: ScaledFormat | None) -> list[tuple[int, ...]]:
    """Each is an element's code, and its scale's if it has one."""
    edges, ordinary = edge_codes(format), fitted([1.5], format).tolist()
    if scaled is None:
        return [(x,) for x in (*edges, *special_codes(format)[:4], *ordinary)]
    scale, ends = scaled.scale, edge_codes(scaled.scale)
    elements = [*edges[:3:2], edges[-1], *special_codes(format)[:3:2], *ordinary]
    scales = [*ends[: 2 + 2 * scale.signed], ends[-1], *special_codes(scale)[:3:2]]
    return [*product(elements, dict.fromkeys(scales + fitted([1, 1.7], scale).tolist()))]


def _notables(stream: Stream, setting: Setting, variant: int) -> Question:
    """One product. Each notable element, under each notable scale, meets each of the other side."""
    pair, lines, scales = setting.pair, [], {}
    for side, format, scaled in zip("ab", pair.formats, pair.scaled, strict=True):
        table = np.array(_notable_lines(format, scaled), np.uint64)
        lines.append(table[:, :1])
        if scaled:
            codes = table[:, 1:].astype(code_dtype(scaled.scale))
            scales[f"{side}_scales"] = Tensor(codes if side == "a" else codes.T, scaled.scale)
    return with_inputs(setting.of_codes(*lines), **scales)


def _words(stream: Stream, setting: Setting, variant: int) -> Question:
    """Threes of A's zero, one, greatest and not finite meet B's, in and across blocks."""
    pair, lines = setting.pair, []
    for format, count in zip(pair.formats, ((216, 12), (40, 6))[variant], strict=True):
        letters = [0, *fitted([1, -1], format).tolist(), edge_codes(format)[-1]]
        letters += special_codes(format)[:3]
        words = stream.shuffled([*product(letters, repeat=3)])
        # Most words with a NaN say the same.
        words.sort(key=lambda word: word.count(format.nan_code) > stream.between(0, 5) // 5)
        lines.append(np.array(words[:count], code_dtype(format)))
    if variant:
        lanes = [n * pair.length + stream.between(0, (n < 2) * 3) for n in range(3)]
        spread = [np.zeros((len(x), lanes[-1] + 1), x.dtype) for x in lines]
        for wide, narrow in zip(spread, lines, strict=True):
            wide[:, lanes] = narrow
        lines = spread
    return setting.of_codes(*lines)


def _has_specials(pair: Pair) -> int:
    return 2 * (pair.formats[0].nan_code is not None)


NOTABLES = Construction(
    "notables",
    _notables,
    lambda _: 1,
    "FMT-DECODE SPC-PRODUCT",
    "Two edges of unlike formats or scales multiply wrongly.",
)
WORDS = Construction(
    "words",
    _words,
    _has_specials,
    "SPC-NAN SPC-INFINITY",
    "Special products are merged wrongly in one order or count.",
    True,
)
KINDS = (*of_size(short=24, block=12, blocks=12, long=6), NOTABLES, WORDS)
