"""Faults of the accumulator's adder, and of the epilogue's."""

from stdmm.core.formats import E4M3
from stdmm.core.rounding import round_unbounded
from stdmm.core.values import Value, add, exceeds, finite, floor_log2, is_multiple, multiply, total
from stdmm_conformance.mutants.arithmetic import Values, cut_sum, is_ordinary, is_subnormal, shifted
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import is_floating
from stdmm_conformance.mutants.unseen.places import fault, in_blocked
from stdmm_conformance.mutants.unseen.steps import nothing_kept

_USUAL = "bfloat16 binary16 e4m3 binary32 binary64"


def _is_near(accumulator: Value, s: Value) -> bool:
    """Whether a two-path adder takes its path for cancellation."""
    return accumulator.negative != s.negative and abs(floor_log2(accumulator) - floor_log2(s)) <= 1


def _leading_ones_miscounted(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    is_power = is_ordinary(x) and is_multiple(x, floor_log2(x))
    is_deep = is_power and floor_log2(x) < floor_log2(s) - 8
    return shifted(x, -1) if is_deep and exceeds(s, accumulator) else x


def _near_path_unrounded(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    return round_unbounded(x, job.accumulator, "rtz") if _is_near(accumulator, s) else x


def _parity_before_carry(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    is_carried = is_ordinary(x) and floor_log2(x) > max(floor_log2(accumulator), floor_log2(s))
    return round_unbounded(x, job.accumulator, "rna") if is_carried else x


def _distance_in_seven_bits(job: Product, accumulator: Value, s: Value) -> Value:
    return add(accumulator, shifted(s, max(floor_log2(accumulator) - floor_log2(s), 0) & ~127))


def _zero_keeps_exponent(job: Product, accumulator: Value, runs: Values) -> Value:
    if is_ordinary(accumulator):
        job.kept = floor_log2(accumulator)
    elif job.kept is not None:
        runs = [cut_sum([total(runs)], job.kept - 2 * job.accumulator.precision)]
    return Product.accumulate(job, accumulator, runs)


def _shift_limit_late(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    is_from_normal = _is_near(accumulator, s) and not is_subnormal(accumulator, job.accumulator)
    return shifted(x, 1) if is_from_normal and is_subnormal(x, job.accumulator) else x


def _far_bias_dropped(
    job: Product, x: Value, alpha: Value, beta: Value, bias: Value | None
) -> Value:
    y, term = multiply(alpha, x), job.bias_term(beta, bias)
    if is_ordinary(y) and is_ordinary(term):
        is_far = floor_log2(y) - floor_log2(term) > 3 * job.accumulator.precision + 4
        return y if is_far else add(y, term)
    return add(y, term)


def _odd_bit_after_clamp(job: Product, y: Value) -> int:
    code = Product.project(job, y)
    return code | 1 if is_ordinary(y) and exceeds(y, finite(448, 0)) else code


in_blocked(
    "2-leading-ones-miscounted",
    "after deep cancellation, a count of leading ones halves a reversed sum that is a power of 2",
    "BLK-ACCUMULATE",
    _USUAL,
    when=is_floating,
    witness=lambda at: at.dot([(-32, 32)], c=1023),
    add=_leading_ones_miscounted,
)
in_blocked(
    "2-near-path-unrounded",
    "the adder's path for cancellation takes its result for exact, and cuts it",
    "BLK-ACCUMULATE",
    _USUAL,
    when=is_floating,
    witness=lambda at: at.dot([(1.75, 2)], c=-1 - 2 / at.edge),
    add=_near_path_unrounded,
)
in_blocked(
    "2-parity-before-carry",
    "where the sum carries into a new binade, a tie reads its parity from the old last place",
    "BLK-ACCUMULATE",
    _USUAL,
    when=is_floating,
    witness=lambda at: at.dot([(1, 2)], c=at.edge - 1),
    add=_parity_before_carry,
)
in_blocked(
    "2-distance-in-seven-bits",
    "the distance of a small sum below the accumulator is kept in seven bits, and wraps at 128",
    "BLK-ACCUMULATE",
    _USUAL,
    when=is_floating,
    witness=lambda at: at.dot([(2**-5, 2**-5)], c=2.0**120),
    add=_distance_in_seven_bits,
)
in_blocked(
    "2-zero-keeps-exponent",
    "an accumulator that cancels to zero keeps its exponent, to which the next sum is aligned",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 e5m2 tf32 binary32",
    when=lambda job: is_floating(job) and job.depth > job.length,
    witness=lambda at: at.dot({0: (4096, 4096), at.length: (2**-14, 2**-14)}, c=-(2**24)),
    start=nothing_kept,
    accumulate=_zero_keeps_exponent,
)
in_blocked(
    "2-shift-limit-late",
    "where a normal accumulator cancels to a subnormal, the normalizer stops one place too late",
    "FMT-SUBNORMAL",
    "bfloat16 tf32 binary32",
    when=lambda job: any(format.emin < -100 for format in job.formats),
    witness=lambda at: at.dot([(-(2**-63), 2**-63)], c=1.25 * 2**-126),
    add=_shift_limit_late,
)
fault(
    "2-far-bias-dropped",
    "a bias that is shifted out of the epilogue's adder sets no sticky bit",
    "OP-EPILOGUE",
    "bfloat16 binary16 e4m3 binary32",
    when=lambda job: "bias" in job.inputs,
    witness=lambda at: at.dot([(1, 1)], bias=2**-100, rounding="rup"),
    epilogue=_far_bias_dropped,
    scope=LIBRARY,
)
fault(
    "2-odd-bit-after-clamp",
    "rounding to odd sets the last bit after the clamp, which turns the largest e4m3 into NaN",
    "RND-OVERFLOW",
    "bfloat16 binary16 e4m3",
    when=lambda job: job.result == E4M3 and job.setting("rounding") == "rto",
    witness=lambda at: at.dot([(30, 15)], out_format="e4m3", rounding="rto"),
    project=_odd_bit_after_clamp,
    scope=ANY,
)
