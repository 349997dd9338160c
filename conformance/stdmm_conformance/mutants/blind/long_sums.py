"""Faults in the sums that have to be exact: those of `exact`, and those of integers."""

from collections import Counter
from functools import reduce

from stdmm.core.formats import BINARY64, INT32
from stdmm.core.rounding import round_to
from stdmm.core.values import ZERO, Value, add, finite, floor_log2, is_multiple, multiply, total
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, wrapped
from stdmm_conformance.mutants.blind.witnesses import dot
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, EXACT

wrong = Faults(Product)
_inexact = wrong.where(requirement="EXA-SUM", profiles=EXACT)


@_inexact.step(
    "finite_sum",
    formats=named("bfloat16 binary16 e4m3 binary32"),
    witness=dot([(1, 2**-3)] * 256, profile="exact"),
)
def _limbs_carry_late(job: Product, products: Values) -> Value:
    """digits of 24 bits pile up in int32 limbs for 256 products, which is twice too many"""
    base, parts = sum(format.least_exponent for format in job.formats), []
    for start in range(0, len(products), 256):
        limbs = Counter[int]()
        for x in filter(is_ordinary, products[start : start + 256]):
            limb, place = divmod(x.exponent - base, 24)
            digits = x.significand << place
            while digits:
                limbs[limb] += (digits & 0xFF_FFFF) * (-1 if x.negative else 1)
                limb, digits = limb + 1, digits >> 24
        parts += [finite(wrapped(units, 32), base + 24 * limb) for limb, units in limbs.items()]
    return total(parts)


@_inexact.step(
    "inner",
    formats=named("bfloat16 e4m3 binary32 binary64 mxfp4"),
    witness=dot([(-3, 2**-24)], c=-1, profile="exact"),
)
def _magnitude_by_inversion(job: Product, a: Line, b: Line, c: Value) -> Value:
    """the magnitude of a negative exact sum is taken by inverting its bits, with no carry"""
    x = Product.inner(job, a, b, c)
    return add(x, finite(1, -2400)) if x.negative and job.result != INT32 else x


@_inexact.step(
    "finite_sum",
    formats=named("bfloat16 binary16 e5m2 binary32 mxfp4"),
    witness=dot([(1, 1), (1, 1), (2**-52, 1)], c=-2, profile="exact"),
)
def _shortcut_forgets_carries(job: Product, products: Values) -> Value:
    """products that span at most 53 bits are summed in binary64, with no room for carries"""
    terms = list(filter(is_ordinary, products))
    last = max(map(floor_log2, terms), default=0) - 52
    if not all(is_multiple(x, last) for x in terms):
        return total(terms)
    return reduce(lambda x, y: round_to(add(x, y), BINARY64), terms, ZERO)


@wrong.step(
    "product",
    "INT-SUM",
    formats=named("int8"),
    witness=dot([(-1, -128)], "int8", out_format="int32"),
)
def _sign_moved_to_b(job: Product, a: Value, b: Value) -> Value:
    """the sign of A is moved onto B in 8 bits, where -128 has no negative"""
    sticks = job.formats[1].name == "int8" and b.significand == 128
    return multiply(a._replace(negative=False) if sticks else a, b)


wrong(
    "one-guard-bit",
    "saturation to int32 is judged from a sum of 33 bits",
    "INT-SATURATE",
    formats=named("uint8"),
    scope=ANY,
    witness=dot([(255, 255)] * 33_100, "uint8", c=2**31 - 128, out_format="int32", saturate=True),
    project=lambda job, x: Product.project(
        job, finite(wrapped(job.cut(x, 0), 33), 0) if job.result == INT32 else x
    ),
)


@wrong.step(
    "finite_sum",
    "INT-SUM",
    formats=named("int4 uint4"),
    witness=dot([(-8, -8)] * 512, "int4", out_format="int32"),
)
def _short_integer_lanes(job: Product, products: Values) -> Value:
    """products of 4-bit integers are summed in int16, and widened only after 512"""
    if not all(format.name.endswith("int4") for format in job.formats):
        return Product.finite_sum(job, products)
    parts = (total(products[k : k + 512]) for k in range(0, len(products), 512))
    return finite(sum(wrapped(job.cut(part, 0), 16) for part in parts), 0)
