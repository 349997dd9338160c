"""Faults of exact sums, integer sums and block scales."""

from collections import defaultdict

from stdmm.core.blocked import cut
from stdmm.core.encoding import step_exponent
from stdmm.core.formats import BINARY16, BINARY32, BINARY64, E5M2, INT8, INT32
from stdmm.core.functions import difference
from stdmm.core.values import (
    FINITE,
    ONE,
    ZERO,
    Value,
    add,
    finite,
    floor_log2,
    is_multiple,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import (
    Values,
    is_ordinary,
    running_sum,
    shifted,
    to_bits,
    wrapped,
)
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import (
    has_epilogue,
    has_scales,
    is_split,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.ninth.datapath import cut_off_witness
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked, in_exact
from stdmm_conformance.operations.question import Question

_SPREAD = "bfloat16 binary16 e5m2 binary32"
_LONG_BLOCKS = "e4m3-binary32-128 e4m3-binary32-96 e5m2-binary32-128+e4m3-binary32-32"
_TINY, _HUGE = (2**-14, 2**-14), (2**15, 2**15)


def _has_double_products(job: Product) -> bool:
    """Whether binary64 holds each product, and there are several."""
    return is_unscaled(job) and BINARY64 not in job.formats and job.depth > 1


def _is_plain(job: Product) -> bool:
    """Whether the sum goes straight to the last rounding."""
    return is_unscaled(job) and not has_epilogue(job)


def _past_a_tie(at: Place, rest: list[tuple[float, float]]) -> Question:
    """A tie of the result that rounds down, and these further products."""
    if at.name == "binary64":
        # Its classes have no c.
        return at.dot([(at.edge, 2**16), (256, 256), *rest])
    return at.dot([(256, 256), *rest], c=at.edge * 2**16)


def _unordered_two_sum(job: Product, products: Values) -> Value:
    s, errors = ZERO, []
    for term in filter(is_ordinary, products):
        before, s = s, to_bits(add(s, term), 53)
        errors.append(to_bits(difference(term, to_bits(difference(s, before), 53)), 53))
    return total([s, *errors])


def _written_words_sticky(job: Product, c: Value, terms: Values) -> Value:
    x = Product.exact_sum(job, c, terms)
    if not is_ordinary(x):
        return x
    foot = 32 * (floor_log2(x) // 32 - 2)
    if is_multiple(x, foot) and not all(is_multiple(y, foot) for y in (c, *terms)):
        return add(x, Value(FINITE, x.negative, 1, foot - 1))
    return x


def _signs_read_apart(job: Product, products: Values) -> Value:
    sums = (total(x for x in products if x.negative == sign) for sign in (False, True))
    return total(to_bits(x, 53) for x in sums)


def _register_wraps(job: Product, c: Value, terms: Values) -> Value:
    x, top = Product.exact_sum(job, c, terms), 2 - job.accumulator.emin + 32
    if not is_ordinary(x) or floor_log2(x) < top - 1:
        return x
    unit = min(x.exponent, 0)
    return finite(wrapped(cut(x, unit), top - unit), unit)


def _bound_of_one_addition(job: Product, c: Value, terms: Values) -> Value:
    every = [c, *terms]
    if all(x.kind == FINITE for x in every):
        estimate = running_sum(every, lambda x: to_bits(x, 53))
        bound = shifted(total(x._replace(negative=False) for x in every), -52)
        if job.project(add(estimate, bound)) == job.project(difference(estimate, bound)):
            return estimate
    return total(every)


def _bins_from_the_top(job: Product, c: Value, terms: Values) -> Value:
    if any(x.kind != FINITE for x in (c, *terms)):
        return total([c, *terms])
    bins: dict[int, Value] = defaultdict(lambda: ZERO)
    for term in filter(is_ordinary, (c, *terms)):
        bins[floor_log2(term)] = add(bins[floor_log2(term)], term)
    x = ZERO
    for exponent in sorted(bins, reverse=True):
        if is_ordinary(x) and is_ordinary(bins[exponent]) and exponent < floor_log2(x) - 64:
            return add(x, bins[exponent])
        x = add(x, bins[exponent])
    return x


def _spilled_at_offset_zero(job: Product, a: Value, b: Value) -> Value:
    x = multiply(a, b)
    is_lowest = is_ordinary(x) and x.exponent == 2 * job.formats[0].least_exponent
    return add(x, shifted(x, 64)) if is_lowest else x


def _from_block_sums(job: Product, a: Line, b: Line, c: Value) -> Value:
    return total([c, *(x for k in job.blocks(range(job.depth)) for x in job.run_sums(a, b, k))])


def _rounded_before_negation(job: Product, y: Value, asked: str) -> str:
    if not (y.negative and is_ordinary(y)):
        return asked
    if asked == "rtz":
        return "rdn"
    return "rtz" if is_multiple(y, step_exponent(y, job.result) - 1) else asked


def _corrected_in_each_segment(job: Product, a: Line, b: Line, c: Value) -> Value:
    extra = len(job.segments(job.setting("split"))) - 1
    return add(Product.inner(job, a, b, c), multiply(total(b.values), finite(-128 * extra, 0)))


def _has_one_binary32_scale(job: Product) -> bool:
    sides = ((job.inputs.get("a_scales"), 1), (job.inputs.get("b_scales"), 0))
    return has_scales(job) and all(
        x.format == BINARY32 and x.codes.shape[axis] == 1 for x, axis in sides if x is not None
    )


def _scales_as_alpha(job: Product, a: Line, b: Line, c: Value) -> Value:
    x = Product.inner(job, a._replace(scales=[ONE]), b._replace(scales=[ONE]), c)
    return multiply(x, job.scales(a, b, 0))


def _phase_restarts(job: Product, k: int, block: int) -> int:
    within = k % job.setting("split")
    return (k - within) // block + within // block


def _phase_witness(at: Place) -> Question:
    group = max(x.block for x in at.pair.scaled if x)
    return at.dot({group: (1, 1)}, scales=([1, 2], 1), split=group - 32)


in_exact(
    "9-fast-two-sum-unordered",
    "each addition's error is kept by the fast two-sum, which needs the sum to exceed the term",
    "EXA-SUM",
    _SPREAD,
    when=_has_double_products,
    witness=lambda at: at.dot([_TINY, _HUGE], c=-(2**30)),
    finite_sum=_unordered_two_sum,
)
in_exact(
    "9-sticky-from-written-words",
    "below three leading words, the sticky bit counts any word that was written, even back to zero",
    "EXA-SUM",
    "bfloat16 binary16 binary32 binary64",
    when=lambda job: _is_plain(job) and job.length < 32,
    witness=lambda at: _past_a_tie(at, [(2**-24, 2**-24), (-(2**-24), 2**-24)]),
    exact_sum=_written_words_sticky,
)
in_exact(
    "9-signs-subtracted-in-binary64",
    "the products of each sign have a long register, and each is read as binary64 to be subtracted",
    "EXA-SUM",
    _SPREAD,
    when=_has_double_products,
    witness=lambda at: at.dot([_HUGE, (-(2**15), 2**15), _TINY]),
    finite_sum=_signs_read_apart,
)
in_exact(
    "9-register-ends-above-result",
    "since wraps cancel, the register ends 32 bits above the result's range, so huge sums wrap too",
    "SPC-PRODUCT",
    "bfloat16 binary32 binary64",
    when=lambda job: is_unscaled(job) and all(x.emin <= -126 for x in job.formats),
    witness=lambda at: at.dot([(2.0**-at.pair.accumulator.emin,) * 2]),
    exact_sum=_register_wraps,
)
in_exact(
    "9-bound-without-length",
    "the error bound that lets a binary64 estimate stand lacks the factor K",
    "EXA-SUM",
    _SPREAD,
    when=lambda job: _has_double_products(job) and not has_epilogue(job) and job.depth > 2,
    witness=lambda at: at.dot(
        [(8, 8), (-(2**-10), 2**-10), *[(1.5 * 2**-12, 2**-12)] * 20], c=2**30
    ),
    exact_sum=_bound_of_one_addition,
)
in_exact(
    "9-sign-of-rest-from-first-bin",
    "bins are added from the top, and the first negligible one gives the sign of all that is left",
    "EXA-SUM",
    f"{_SPREAD} binary64",
    when=lambda job: _is_plain(job) and job.depth > 1,
    witness=lambda at: _past_a_tie(at, [_TINY, *[(-1.5 * 2**-15, 2**-14)] * 2]),
    exact_sum=_bins_from_the_top,
)
in_exact(
    "9-upper-word-shifted-by-64",
    "a product's upper word is a right shift by 64 less its offset, which at offset 0 is no shift",
    "EXA-SUM",
    "binary16 e5m2",
    when=lambda job: is_unscaled(job) and job.formats in ((BINARY16,) * 2, (E5M2,) * 2),
    witness=lambda at: at.dot([_TINY]),
    product=_spilled_at_offset_zero,
)
in_exact(
    "9-exact-from-block-sums",
    "exact adds up the unit's 8-bit block sums, which lose nothing in e4m3 but are cut in e5m2",
    "EXA-SUM",
    "e5m2 e4m3+e5m2 e5m2+e4m3",
    when=lambda job: job.length == 32 and E5M2 in job.formats,
    witness=cut_off_witness,
    inner=_from_block_sums,
)
in_exact(
    "9-rounded-in-twos-complement",
    "the register is rounded before it is negated, so rtz floors and the ties of rna go upward",
    "RND-MODE",
    f"{_SPREAD} e4m3 binary64 int8 uint8",
    when=lambda job: (
        job.result != INT32 and job.setting("rounding") in ("rtz", "rna") and not has_epilogue(job)
    ),
    witness=lambda at: at.dot([(1, 1)], c=-(2**24) - 2, rounding="rtz", out_format="binary32"),
    rounding=_rounded_before_negation,
    scope=ANY,
)
fault(
    "9-correction-in-each-segment",
    "A is made unsigned by adding 128, and each worker of split K takes off the whole correction",
    "INT-SUM",
    "int8",
    when=lambda job: (
        job.formats == (INT8, INT8) and job.depth > (job.setting("split") or job.depth)
    ),
    witness=lambda at: at.dot({0: (1, 1), 32: (1, 1)}, split=32),
    inner=_corrected_in_each_segment,
    scope=ANY,
)
fault(
    "9-lone-scales-become-alpha",
    "lines of one binary32 scale go to the kernel for row and column factors, which scales c too",
    "SCL-EXACT",
    _LONG_BLOCKS,
    when=_has_one_binary32_scale,
    witness=lambda at: at.dot([(1, 1)], scales=(2, 1), c=1),
    inner=_scales_as_alpha,
    scope=ANY,
)
in_blocked(
    "9-scale-phase-restarts",
    "a segment starts at the right scale, but keeps it for G products even from part way in",
    "BLK-SPLIT",
    _LONG_BLOCKS,
    when=lambda job: (
        is_split(job)
        and any(x.format == BINARY32 for name, x in job.inputs.items() if name.endswith("_scales"))
    ),
    witness=_phase_witness,
    scale_index=_phase_restarts,
    scope=ANY,
)
