"""Faults in the accumulator and the addend."""

from stdmm.core.formats import BFLOAT16, BINARY64
from stdmm.core.rounding import round_to
from stdmm.core.values import FINITE, INFINITE, ZERO, floor_log2, total
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.arithmetic import aligned_sum, flushed, is_ordinary, to_bits
from stdmm_conformance.mutants.models.base import Faults, with_attributes
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY, Need

wrong = Faults(Product)
_adder = wrong.in_blocked.where(requirement="BLK-ACCUMULATE")
_overflow = wrong.in_blocked.where(requirement="BLK-OVERFLOW", needs=(need.FAR_REACH,))


for mode in ("rtz", "rna", "rto", "rdn"):
    _adder(
        f"accumulator-{mode}",
        f"the accumulator is rounded {mode}",
        round=lambda job, x, mode=mode: round_to(x, job.accumulator, mode),
    )
wrong.in_blocked(
    "accumulator-follows-mode",
    "the accumulator takes the result's rounding mode",
    "RND-MODE",
    scope=ANY,
    round=lambda job, x: round_to(x, job.accumulator, job.setting("rounding")),
)
for bits in (1, 3, 29):
    _adder(
        f"no-sticky-{bits}",
        f"the adder keeps {bits} bits below the last place, and no sticky bit",
        needs=(need.long_sum(bits + 1),),
        round=lambda job, x, bits=bits: Product.round(
            job, to_bits(x, job.accumulator.precision + bits, "rtz")
        ),
    )
_adder(
    "double-rounding",
    "the accumulator's sum is rounded twice, first to two more bits",
    round=lambda job, x: Product.round(job, to_bits(x, job.accumulator.precision + 2)),
)
_adder(
    "add-in-binary64",
    "the accumulator's sum passes through binary64",
    needs=(need.SINGLE, need.long_sum(24)),
    round=lambda job, x: Product.round(job, round_to(x, BINARY64)),
)
_adder(
    "small-term-dropped",
    "the smaller of accumulator and sum is cut, with no sticky bit",
    needs=(
        Need(
            "products over 10 bits apart",
            lambda pair: pair.highest - pair.lowest > 10 or any(pair.scaled),
        ),
    ),
    accumulate=lambda job, accumulator, runs: job.round(
        aligned_sum([accumulator, total(runs)], job.accumulator.precision + 10)
    ),
)
_adder(
    "wide-accumulator",
    "the accumulator is not rounded between blocks",
    round=lambda job, x: to_bits(x, 64),
)
wrong.in_blocked(
    "accumulator-flushed",
    "a subnormal accumulator is flushed",
    "FMT-SUBNORMAL",
    round=lambda job, x: flushed(Product.round(job, x), job.accumulator),
)
wrong.in_blocked(
    "subnormal-rounded-twice",
    "a subnormal accumulator is first rounded to full precision",
    "FMT-SUBNORMAL",
    needs=(need.FAR_REACH,),
    round=lambda job, x: Product.round(job, to_bits(x, job.accumulator.precision)),
)
_overflow(
    "accumulator-unbounded",
    "the accumulator does not overflow",
    round=lambda job, x: (
        to_bits(x, job.accumulator.precision)
        if is_ordinary(x) and floor_log2(x) > 0
        else Product.round(job, x)
    ),
)
_overflow(
    "accumulator-saturates",
    "the accumulator saturates",
    round=lambda job, x: round_to(x, job.accumulator, saturate=x.kind == FINITE),
)
_overflow(
    "overflow-before-rounding",
    "a sum that rounds up to infinity stays finite",
    round=lambda job, x: round_to(
        x, job.accumulator, saturate=x.kind == FINITE and floor_log2(x) <= 1 - job.accumulator.emin
    ),
)
_adder("blocked-is-exact", "blocked is computed as exact", read=with_attributes(profile="exact"))
wrong.in_blocked(
    "addend-last",
    "c is added after the products",
    "BLK-START",
    start=lambda job, c, segment: ZERO,
    join=lambda job, c, sums: Product.round(job, total([c, *sums])),
)
wrong(
    "addend-flushed",
    "a subnormal c is flushed",
    "FMT-SUBNORMAL",
    addend=lambda job, c: flushed(c, job.accumulator),
)
wrong(
    "addend-narrowed",
    "c is rounded to bfloat16",
    "OP-ADDEND",
    addend=lambda job, c: round_to(c, BFLOAT16),
)
wrong(
    "addend-in-result-format",
    "c is rounded to the result's format",
    "OP-ADDEND",
    scope=LIBRARY,
    addend=lambda job, c: round_to(c, job.result),
)
wrong(
    "special-addend-dropped",
    "an infinite or NaN c is dropped",
    "SPC-NAN",
    addend=lambda job, c: c if c.kind == FINITE else ZERO,
)
wrong(
    "infinite-addend-wins",
    "an infinite c hides a NaN product",
    "SPC-NAN",
    needs=(need.NAN,),
    exact_sum=lambda job, c, terms: c if c.kind == INFINITE else total([c, *terms]),
    join=lambda job, c, sums: c if c.kind == INFINITE else total(sums),
)
wrong(
    "empty-drops-addend",
    "with K = 0 the result is zero, whatever c is",
    "OP-EMPTY",
    addend=lambda job, c: c if job.depth else ZERO,
)
