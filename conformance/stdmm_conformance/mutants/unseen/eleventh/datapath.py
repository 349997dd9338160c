"""Faults in a matrix unit's datapath."""

from math import inf
from typing import Any

from stdmm.core.blocked import NO_EXPONENT, WINDOW_BITS, product_exponent
from stdmm.core.encoding import step_exponent
from stdmm.core.rounding import round_to, round_unbounded
from stdmm.core.values import (
    FINITE,
    INFINITE,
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
    is_subnormal,
    jammed,
    shifted,
    truncated,
    wrapped,
)
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.unseen.conditions import (
    has_scales,
    has_special,
    has_window,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import Place, in_blocked
from stdmm_conformance.mutants.unseen.steps import kept_window
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question

_NARROW = "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2"
_FAR_REACHING = "bfloat16 binary32 mxfp8-e4m3 mxfp8-e5m2 mxfp4"


def _spans(job: Product, bits: int) -> bool:
    """Whether two products of a window can lie this far apart."""
    return has_window(job) and sum(top_exponent(f) - f.least_exponent for f in job.formats) >= bits


def _reaches_far(job: Product) -> bool:
    return is_floating(job) and (has_scales(job) or any(f.emin < -100 for f in job.formats))


def _moved(at: Place, terms: dict[int, tuple[float, float]], places: int, **rest: Any) -> Question:
    """The products times 2^places, through the scales if there are any."""
    left, right = 2.0 ** (places // 2), 2.0 ** (places - places // 2)
    if any(at.pair.scaled):
        return at.dot(terms, scales=(left, right), **rest)
    return at.dot({k: (a * left, b * right) for k, (a, b) in terms.items()}, **rest)


in_blocked(
    "11-tree-headroom-for-sixteen",
    "the adder tree has the headroom of its sixteen-lane mode, so a block of 32 products that are "
    "nearly all large and of one sign wraps",
    "BLK-CUT",
    "e4m3 e5m2 e4m3+e5m2 mxfp8-e4m3 mxfp8-e5m2 mxfp4",
    when=lambda job: has_window(job) and job.length == 32 and job.depth > 16,
    witness=lambda at: at.dot([(1.5, 1.5)] * 32),
    tree=lambda job, terms: wrapped(sum(terms), WINDOW_BITS + 7),
)

in_blocked(
    "11-distance-loses-ninth-bit",
    "the distance to the window is kept in eight bits, the width of an operand's exponent, so a "
    "product 256 places down comes back into the window",
    "BLK-CUT",
    "bfloat16",
    when=lambda job: _spans(job, 256),
    witness=lambda at: at.dot([(2**60, 2**60), (-(2**60), 2**60), (2**-70, 2**-70)]),
    align=lambda job, product, distance: shifted(product, distance & ~255),
)


def _normalised_bid(job: Product, a: Value, b: Value) -> int:
    sides = zip((a, b), job.formats, strict=True)
    return sum(floor_log2(x) if is_ordinary(x) else f.least_exponent - 1 for x, f in sides)


in_blocked(
    "11-zero-normalised-as-subnormal",
    "a zero goes through the subnormal normaliser and is trusted to lose the exponent contest, "
    "so zero times a large element can raise the window",
    "BLK-EXPONENT",
    "bfloat16 binary16",
    when=lambda job: _spans(job, 70),
    witness=lambda at: at.dot([(0, 2.0 ** top_exponent(at.pair.formats[1])), (2**-24, 2**-24)]),
    exponent=_normalised_bid,
)

in_blocked(
    "11-accumulator-jammed-under-window",
    "the final adder ends three bits under the window and makes the rest of the accumulator "
    "sticky, which is too few once the products have cancelled",
    "BLK-ACCUMULATE",
    _NARROW,
    when=lambda job: has_window(job) and is_unscaled(job) and job.depth > 1,
    witness=lambda at: at.dot([(256, 256), (-256, 256), (2**-9, 2**-9)], c=2**-30),
    window=kept_window,
    add=lambda job, accumulator, s: add(jammed(accumulator, job.kept - WINDOW_BITS - 3), s),
)


def _bypassed(job: Product, accumulator: Value, s: Value) -> Value:
    is_far = floor_log2(accumulator) - floor_log2(s) > job.accumulator.precision
    return accumulator if is_far else add(accumulator, s)


in_blocked(
    "11-bypass-ignores-finer-step-below",
    "a block sum under half the accumulator's step bypasses the adder, although the step is half "
    "as large just below a power of two",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 e4m3 e5m2 mxfp8-e4m3 mxfp4 nvfp4",
    when=has_window,
    witness=lambda at: at.dot([(-1.5, 0.5)], c=at.edge),
    add=_bypassed,
)


def _increment_deferred(job: Product, x: Value) -> Value:
    if is_ordinary(x) and floor_log2(x) == top_exponent(job.accumulator):
        return round_unbounded(x, job.accumulator, "rne")
    return Product.round(job, x)


in_blocked(
    "11-forwarded-increment-skips-overflow",
    "the rounding increment is forwarded into the next block's addition, past the overflow check, "
    "so an accumulator that rounds up to infinity can be brought back",
    "BLK-OVERFLOW",
    _FAR_REACHING,
    when=lambda job: _reaches_far(job) and job.depth > job.length,
    witness=lambda at: _moved(at, {0: (2, 4), at.length: (-4, 4)}, 100, c=2.0**128 - 2.0**104),
    round=_increment_deferred,
    chain=lambda job, *given: round_to(Product.chain(job, *given), job.accumulator),
)


def _denormalised(job: Product, x: Value) -> Value:
    if is_subnormal(x, job.accumulator):
        x = truncated(x, floor_log2(x) - job.accumulator.precision - 1)
    return Product.round(job, x)


in_blocked(
    "11-denormaliser-restarts-sticky",
    "the shifter for subnormal sums takes the normalised significand with its guard and round "
    "bits, and overwrites the normaliser's sticky bit with its own",
    "BLK-ACCUMULATE",
    _FAR_REACHING,
    when=_reaches_far,
    witness=lambda at: _moved(at, {0: (1.5, 1.5)}, -151, c=2**-127),
    round=_denormalised,
)


def _carry_in_left(job: Product, product: Value, distance: int) -> Value:
    if distance >= 64 and product.negative and is_ordinary(product):
        return finite(1, job.kept - WINDOW_BITS)
    return product


in_blocked(
    "11-killed-lane-keeps-carry-in",
    "a lane beyond the six-bit shifter's range is cleared after its inversion, but the carry-in "
    "that completes a negative product's negation still enters the tree",
    "BLK-CUT",
    "bfloat16 binary16",
    when=lambda job: _spans(job, 64),
    witness=lambda at: at.dot([(2**15, 2**15), (-(2**15), 2**15), (-(2**-24), 2**-24)]),
    window=kept_window,
    align=_carry_in_left,
)


def _first_half_wins(job: Product, a: Values, b: Values) -> Value:
    products, half = list(map(multiply, a, b)), job.length // 2
    if any(x.kind == INFINITE for x in products):
        low, high = total(products[:half]), total(products[half:])
        if low.kind == high.kind == INFINITE:
            return low
    return Product.run_sum(job, a, b)


in_blocked(
    "11-half-trees-merge-infinities",
    "each half of the tree reports NaN, infinity and a sign, and their merge takes the lower "
    "half's sign without comparing it with the upper's",
    "SPC-NAN",
    "bfloat16 binary16 e5m2 e5m2+e4m3 mxfp8-e5m2",
    when=lambda job: has_window(job) and job.depth > job.length // 2 and has_special(job),
    witness=lambda at: at.dot({0: (inf, 1), at.length // 2: (-inf, 1)}),
    run_sum=_first_half_wins,
)


def _with_stale_bids(job: Product, a: Line, b: Line, block: range) -> Values:
    idle = range(block.stop - job.length, block.start) if block.start else ()
    bids = (product_exponent(a.values[k], b.values[k]) for k in idle)
    job.kept = max(bids, default=NO_EXPONENT)
    return Product.run_sums(job, a, b, block)


in_blocked(
    "11-idle-lanes-still-bid",
    "in a short last block the idle lanes keep the previous block's operands, and are masked out "
    "of the sum but not out of the exponent tree",
    "BLK-EXPONENT",
    "bfloat16 binary16 e5m2 e4m3+e5m2",
    when=lambda job: _spans(job, 35) and job.depth > job.length and job.depth % job.length,
    witness=lambda at: at.dot({1: (256, 2**15), 2: (-256, 2**15), at.length: (2**-8, 2**-8)}),
    run_sums=_with_stale_bids,
    window=lambda job, exponents: max(job.kept, *exponents),
)


def _sticky_from_addends(job: Product, accumulator: Value, s: Value) -> Value:
    y = add(accumulator, s)
    guard = step_exponent(y, job.accumulator) - 1
    if is_ordinary(y) and is_multiple(y, guard) and not is_multiple(accumulator, guard):
        return add(y, Value(FINITE, y.negative, 1, guard - 2))
    return y


in_blocked(
    "11-sticky-predicted-from-addends",
    "the sticky bit is predicted from the trailing zeros of the two addends, so a tie that their "
    "low bits make by carrying is taken for more than a tie",
    "BLK-ACCUMULATE",
    f"{_NARROW} mxfp8-e4m3 mxfp8-e5m2",
    when=lambda job: has_window(job) and ("c" in job.inputs or job.depth > job.length),
    witness=lambda at: at.dot([(256, 256), (2**-4, 2**-5)], c=2**-9),
    add=_sticky_from_addends,
)


def _without_borrow(job: Product, accumulator: Value, s: Value) -> Value:
    if floor_log2(s) - floor_log2(accumulator) > 2 * job.accumulator.precision:
        accumulator = accumulator._replace(negative=s.negative)
    return add(accumulator, s)


in_blocked(
    "11-vanished-accumulator-never-borrows",
    "an accumulator that is shifted wholly out of the 48-bit adder sets the sticky bit but never "
    "borrows, so it breaks a tie away from zero whatever its sign",
    "BLK-ACCUMULATE",
    f"{_NARROW} mxfp8-e4m3 mxfp8-e5m2",
    when=lambda job: has_window(job) and ("c" in job.inputs or job.depth > job.length),
    witness=lambda at: at.dot([(256, 256), (2**-4, 2**-4)], c=-(2**-60)),
    add=_without_borrow,
)
