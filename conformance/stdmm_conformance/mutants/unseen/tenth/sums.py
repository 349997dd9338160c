"""Faults of exact sums, integer sums and block scales."""

from collections import Counter
from functools import partial, reduce
from math import nan
from operator import or_

from stdmm.core.blocked import cut
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, BINARY64, INT32, Format
from stdmm.core.operation import integer_result
from stdmm.core.rounding import convert, round_to
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import (
    FINITE,
    ZERO,
    Value,
    floor_log2,
    infinity,
    is_multiple,
    multiply,
    total,
    whole_units,
)
from stdmm_conformance.mutants.arithmetic import (
    Values,
    is_ordinary,
    is_subnormal,
    running_sum,
    truncated,
)
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import (
    distinct_values,
    has_special,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.eighth.sums import (
    _foot,
    _has_only_e8m0,
    _is_finite_and_unscaled,
    _top,
)
from stdmm_conformance.mutants.unseen.ninth.sums import _is_plain, _past_a_tie
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked, in_exact
from stdmm_conformance.mutants.unseen.sixth.datapath import _has_subnormal
from stdmm_conformance.mutants.unseen.sixth.sums import _scale_formats
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question

_LONG = "bfloat16 binary16 binary32 binary64"
_INTEGERS = "int8 uint8 uint8+int8"
_LONG_SCALE = 2 - 2**-23


def _last_bit(formats: tuple[Format, Format]) -> int:
    """The exponent at which a long register of products ends."""
    return sum(x.least_exponent for x in formats)


def _touched_words_read(job: Product, products: Values) -> Value:
    x, foot = Product.finite_sum(job, products), _last_bit(job.formats)
    bits = 64 * ((_top(products) - foot) // 64 + 1)
    return Value(FINITE, x.negative, whole_units(x, foot) % (1 << bits), foot)


def _carry_into_new_word(at: Place) -> Question:
    x = 1.5 * 2.0 ** (at.pair.lowest % 64 // 2 - 1)
    return at.dot([(x, x)] * 2)


def _foot_from_normals(job: Product, side: str) -> list[Line]:
    format = job.inputs[side].format

    def sliced(values: Values) -> Values:
        normals = (x for x in values if is_ordinary(x) and not is_subnormal(x, format))
        unit = min(map(floor_log2, normals), default=format.emin) - format.precision + 1
        return [truncated(x, unit) if is_ordinary(x) else x for x in values]

    return [line._replace(values=sliced(line.values)) for line in Product.lines(job, side)]


def _stopped_at_empty_slice(job: Product, side: str) -> list[Line]:
    def sliced(values: Values) -> Values:
        foot = _foot(values)
        bits = reduce(or_, (whole_units(x, foot) for x in values))
        for place in range(bits.bit_length() - 8, 0, -8):
            if (bits >> place) & 0xFF == 0:
                return [truncated(x, foot + place) for x in values]
        return values

    return [line._replace(values=sliced(line.values)) for line in Product.lines(job, side)]


def _nearest_made_odd(job: Product, c: Value, terms: Values) -> Value:
    x = Product.exact_sum(job, c, terms)
    nearest = round_to(x, BINARY64)
    if not is_ordinary(nearest) or is_multiple(x, nearest.exponent):
        return x
    return decode(convert(x, BINARY64) | 1, BINARY64)


def _specials_counted_in_bytes(job: Product, c: Value, terms: Values) -> Value:
    counts = Counter(x for x in terms if x.kind != FINITE)
    return total([c, *(x for x in terms if x.kind == FINITE or counts[x] % 256)])


def _line_may_overflow(job: Product) -> bool:
    if not is_unscaled(job) or job.depth < 2:
        return False
    reach = _top(list(distinct_values(job))) + job.depth.bit_length()
    return reach > top_exponent(job.accumulator)


def _lines_screened(job: Product, side: str) -> list[Line]:
    lines, step = Product.lines(job, side), partial(round_to, format=job.accumulator)
    flags = [running_sum(line.values, step).kind != FINITE for line in lines]
    job.kept = (job.kept or {}) | {side: flags}
    return lines


def _only_specials_summed(job: Product, c: Value, terms: Values) -> Value:
    if job.kept["a"][job.row] or job.kept["b"][job.column]:
        terms = [x for x in terms if x.kind != FINITE]
    return Product.exact_sum(job, c, terms)


def _sign_words_skipped(job: Product, products: Values) -> Value:
    x = Product.finite_sum(job, products)
    if not x.negative or x.significand.bit_count() != 1:
        return x
    return x if (floor_log2(x) - _last_bit(job.formats)) % 32 else ZERO


def _ones_then_zeros(at: Place) -> Question:
    x = 2.0 ** ((at.pair.lowest + 16) % 32 // 2 - 8)
    return at.dot([(-x, x)])


def _clamped_by_shadow(job: Product, y: Value) -> int:
    shadow = cut(round_to(y, BINARY32), 0)
    if shadow >= 2**31:
        return 0x7FFF_FFFF
    return integer_result(y, shadow < -(2**31))


def _blocks_do_not_nest(job: Product) -> bool:
    names = [job.setting(f"{side}_scaled") for side in "ab"]
    if not all(names):
        return False
    short, long = sorted(scaled_format_named(name).block for name in names)
    return long % short > 0 and job.depth > long


def _first_scale_noted(job: Product, a: Value, b: Value) -> Value:
    job.kept = a
    return multiply(a, b)


def _overflow_between_scales(job: Product, x: Value, scale: Value) -> Value:
    first = multiply(x, job.kept)
    overflows = is_ordinary(first) and floor_log2(first) > 127
    return multiply(infinity(x.negative) if overflows else x, scale)


in_exact(
    "10-only-touched-words-read",
    "the long register is read only up to the highest word that a product touched, not a carry",
    "EXA-SUM",
    _LONG,
    when=lambda job: is_unscaled(job) and job.depth > 1,
    witness=_carry_into_new_word,
    finite_sum=_touched_words_read,
)
in_exact(
    "10-lowest-bit-from-normals",
    "the scan for a line's lowest bit passes over zero exponent fields, and so over subnormals",
    "FMT-SUBNORMAL",
    _LONG,
    when=lambda job: is_unscaled(job) and _has_subnormal(job),
    witness=lambda at: at.dot([(1, 0), (2.0 ** at.pair.formats[0].least_exponent, 1)]),
    lines=_foot_from_normals,
)
in_exact(
    "10-slicing-stops-at-gap",
    "a line is sliced into bytes until a slice is all zero, and not until nothing is left",
    "EXA-SUM",
    _LONG,
    when=_is_finite_and_unscaled,
    witness=lambda at: at.dot([(2**10, 0), (2**-10, 1)]),
    lines=_stopped_at_empty_slice,
)
in_exact(
    "10-odd-bit-on-nearest",
    "to round to odd, an inexact sum's last bit is set in its nearest binary64, not its truncation",
    "EXA-SUM",
    "bfloat16 binary16 e5m2 binary32",
    when=lambda job: _is_plain(job) and job.result != BINARY64,
    witness=lambda at: _past_a_tie(at, [(-(2**-14), 2**-14)]),
    exact_sum=_nearest_made_odd,
)
in_exact(
    "10-specials-counted-in-bytes",
    "NaN and infinite products are zeroed and counted in byte lanes, where 256 of a kind are none",
    "SPC-NAN",
    f"{_LONG} e4m3 e5m2",
    when=lambda job: job.depth >= 256 and has_special(job),
    witness=lambda at: at.dot([(nan, 1)] * 256),
    exact_sum=_specials_counted_in_bytes,
)
in_exact(
    "10-specials-screened-by-sum",
    "a line whose own sum is not finite gets the path for special products, even on overflow",
    "SPC-PRODUCT",
    "bfloat16 binary32 binary64",
    when=_line_may_overflow,
    witness=lambda at: at.dot([(2.0 ** top_exponent(at.pair.accumulator), 2**-10)] * 2),
    lines=_lines_screened,
    exact_sum=_only_specials_summed,
)
in_exact(
    "10-sign-words-skipped",
    "a negative register's words of all ones are skipped as sign, even where only zeros follow",
    "EXA-SUM",
    f"{_LONG} e4m3",
    when=lambda job: is_unscaled(job) and job.depth > 0,
    witness=_ones_then_zeros,
    finite_sum=_sign_words_skipped,
)
in_blocked(
    "10-integers-on-floating-chain",
    "the kernel is chosen by the result's format, so integers with a floating one round each block",
    "INT-SUM",
    _INTEGERS,
    when=lambda job: not is_floating(job) and job.result != INT32,
    witness=lambda at: at.dot({0: (1, 1), 32: (1, 1)}, c=2**24, out_format="binary32"),
    inner=lambda job, a, b, c: job.chain(a, b, range(job.depth), c),
    scope=ANY,
)
fault(
    "10-clamp-judged-by-shadow",
    "a binary32 copy of the sum says when the wrapped one saturates, and misjudges it near a limit",
    "INT-SATURATE",
    _INTEGERS,
    when=lambda job: job.result == INT32 and job.setting("saturate"),
    witness=lambda at: at.dot([(1, 1)], c=2**31 - 10, saturate=True),
    project=_clamped_by_shadow,
    scope=ANY,
)
in_exact(
    "10-dequantized-product-in-binary64",
    "elements times binary32 scales are exact in binary64, and their product is taken to be so too",
    "SCL-EXACT",
    "e4m3-binary32-128",
    when=lambda job: _scale_formats(job) == [BINARY32, BINARY32],
    witness=lambda at: at.dot(
        [(1.875, 1.875)],
        scales=(_LONG_SCALE, _LONG_SCALE),
        bias=tensor(-((1.875 * _LONG_SCALE) ** 2), "binary64"),
    ),
    scaled=lambda job, x, scale: round_to(multiply(x, scale), BINARY64),
    scope=ANY,
)
fault(
    "10-scale-blocks-assumed-nested",
    "both scales are fetched at each of the shorter scale blocks, as if it divided the longer",
    "SCL-LAYOUT",
    "e4m3-binary32-96+e4m3-binary32-128",
    when=_blocks_do_not_nest,
    witness=lambda at: at.dot({128: (1, 1)}, scales=(1, [[1], [2]])),
    scales=lambda job, a, b, k: Product.scales(job, a, b, k - k % min(a.group, b.group)),
    scope=ANY,
)
in_blocked(
    "10-overflow-between-scales",
    "the two e8m0 scales are applied in turn, and A's can overflow a sum that B's would bring back",
    "SCL-BLOCKED",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp4",
    when=lambda job: job.length > 1 and len(_scale_formats(job)) == 2 and _has_only_e8m0(job),
    witness=lambda at: at.dot([(2, 2)], scales=(2.0**127, 2**-120)),
    scale_product=_first_scale_noted,
    scaled=_overflow_between_scales,
)
