"""The approximations from which every formula is built.

Horner's rule on Σ c_j x^j has an absolute error of at most 3u Σ (j + 1) |c_j x^j|, which counts the
rounding of the coefficients.
"""

from collections.abc import Sequence
from math import factorial, inf, nan

from stdmm.core import series
from stdmm.core.intervals import Interval, whole
from stdmm.engines.formulas.vectors import BIAS, Vector, Vectors, sum_error

_BITS = 256


def nearest(x: Interval) -> float:
    """A constant from the reference, in binary64."""
    return x.low / (1 << x.scale)


def pieces(x: Interval, width: int, count: int) -> list[float]:
    """The first `count` groups of `width` bits after a constant's point. It is between 0 and 1."""
    places = range(width, width * count + 1, width)
    return [(x.at_scale(place).low % (1 << width)) / (1 << place) for place in places]


_LOG_OF_TWO = series.log_of_two(_BITS)
LN_2, LOG2_E = nearest(_LOG_OF_TWO), nearest(whole(1).over(_LOG_OF_TWO, _BITS))
LN_2_HIGH, *_LN_2_REST = pieces(_LOG_OF_TWO, 32, 3)
LN_2_LOW = sum(_LN_2_REST)
ROOT_2, _PI = nearest(series.sqrt(whole(2), _BITS)), nearest(series.pi(_BITS))
_HALF_TURNS = pieces(whole(1).over(series.pi(_BITS), _BITS), 28, 8)

FAR = 170.0
"""e^-FAR is below 2^-245, so it is lost on any result, even when multiplied by 2^64."""

_EXPM1 = [1 / factorial(j + 1) for j in range(12)]
_ATANH = [2 / (2 * j + 1) for j in range(10)]
_SINE = [(-1) ** j / factorial(2 * j + 1) for j in range(11)]
_TWO_OVER_ROOT_PI = series.root_over_pi(4, _BITS)
_ERF = [(-1) ** j * nearest(_TWO_OVER_ROOT_PI) / (factorial(j) * (2 * j + 1)) for j in range(12)]

# R(a) = e^(a²/2) · P(Z > a) solves R' = a R - 1 / √(2π). With s = 1 / (a + 4) and t = 1 - 8s, these
# make s · Σ c_j t^j satisfy that equation best for a from 0 to 15, by least squares. A test derives
# from the residual, in exact arithmetic, that the error is below 40u on the whole range.
TAIL_SHIFT, TAIL_END = 4.0, 15.0
TAIL = (
    *(0.7552851304157521, -0.6078966419719268, 0.3871374007420484, -0.18652185795657958),
    *(0.06039657490053467, -0.007540189044762524, -0.0034796925962615123, 0.0016308192888628604),
    *(0.00013334704529804778, -0.0002310987968710982, -1.9257958705590696e-06),
    *(3.514817144536094e-05, 7.768517474110377e-07, -5.885753859934709e-06),
    *(-7.269304176887026e-07, 8.981372849707246e-07, 3.0255238697073157e-07),
    *(-2.279524646909626e-08, -1.7906870983681634e-08),
)

# Fitted for the least relative error: 2^r for |r| <= 1/2, and R(a) up to TAIL_END as a quotient. A
# test shows, in exact arithmetic, that they are within 2^-40 and 2^-39 of far closer ones.
ROUGH_POWER = (
    *(0.999999999999761, 0.6931471805464778, 0.24022650698895032, 0.05550410939492712),
    *(0.009618128540488727, 0.0013333451913984118, 0.00015403852907619752),
    *(1.5309777585199296e-05, 1.317569916389274e-06),
)
ROUGH_TAIL_ABOVE = (
    *(1125.1768413513219, 1287.8903065940742, 724.1549246746883, 245.0741800440274),
    *(52.115588995228656, 6.617944553528462, 0.39894233131310813),
)
ROUGH_TAIL_BELOW = (
    *(2250.3536827000084, 4371.3030732894185, 3810.928234226884, 1943.685161132803),
    *(630.9074350593453, 131.63401814753797, 16.588737418111695, 1.0),
)


def _polynomial(on: Vectors, coefficients: Sequence[float], x: Vector) -> Vector:
    value = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = on.fma(x, value, coefficient)
    return value


def clamped(on: Vectors, x: Vector, least: float = -FAR, most: float = FAR) -> Vector:
    """x, within two limits."""
    return on.at_most(on.at_least(x, least), most)


def small_expm1(on: Vectors, r: Vector) -> Vector:
    """e^r - 1 for |r| <= 0.347, within 13u.

    The series is at least 0.84 r. Horner's rule gives 5.1u, the terms left out 5.4u, the last
    product 1u, and an error of 1u in r gives 1.2u.
    """
    return r * _polynomial(on, _EXPM1, r)


def _reduced(on: Vectors, x: Vector) -> tuple[Vector, Vector]:
    """2^k and q, with e^x = 2^k (1 + q). The first step of the reduction is exact."""
    biased = on.fma(x, LOG2_E, BIAS)
    k = biased - BIAS
    r = on.fma(k, -LN_2_LOW, on.fma(k, -LN_2_HIGH, x))
    return on.power_of_two(biased), small_expm1(on, r)


def exp(on: Vectors, x: Vector) -> Vector:
    """e^x for |x| <= FAR, within 7u, since |q| is at most 0.42 (1 + q). It is exact at 0."""
    power, q = _reduced(on, x)
    return on.fma(power, q, power)


def expm1(on: Vectors, x: Vector) -> Vector:
    """e^x - 1 for |x| <= FAR, within 21u, since 2^k |q| is at most 1.42 times the result."""
    power, q = _reduced(on, x)
    return on.copysign(on.fma(power, q, power - 1.0), x)


def log(on: Vectors, x: Vector, plus: float = 0.0, base_two: bool = False) -> Vector:
    """log(x + plus) with `plus` 0 or 1, within 18u, and with its special cases.

    It is k log 2 + 2 atanh z, with z = (x + plus - 2^k) / (x + plus + 2^k) and |z| <= 0.172. z is
    within 4u and the series within 10u, which includes the terms left out. The first term is at
    most twice the result, and the second at most once.
    """
    argument = x + plus
    k = on.exponent(argument * ROOT_2)
    power = on.power_of_two(k + BIAS)
    z = (x + (plus - power)) / (x + (plus + power))
    rest = z * _polynomial(on, _ATANH, z * z)
    value = on.fma(rest, LOG2_E, k) if base_two else on.fma(k, LN_2, rest)
    outside = on.where(on.equal(argument, 0.0), -inf, argument * nan)
    return on.where(argument > 0.0, on.where(argument < inf, value, inf), outside)


def scaled_tail(on: Vectors, a: Vector) -> Vector:
    """e^(a²/2) · P(Z > a) for a standard normal Z and 0 <= a <= 15, within 80u.

    The polynomial is at least 0.5. It is within 40u, Horner's rule gives 26u, the absolute error
    of 5u in t gives 10u, and s with the last product 3u.
    """
    s = 1.0 / (a + TAIL_SHIFT)
    return s * _polynomial(on, TAIL, on.fma(s, -2 * TAIL_SHIFT, 1.0))


def rough_power(on: Vectors, x: Vector, factor: float) -> Vector:
    """2^(factor · x) up to 2^±250, within 1.1 · 2^-40: the exponent is within 500u, absolutely."""
    biased = on.fma(x, factor, BIAS)
    return on.power_of_two(biased) * _polynomial(on, ROUGH_POWER, on.fma(x, factor, BIAS - biased))


def rough_tail(on: Vectors, a: Vector) -> Vector:
    """P(Z > a) for 0 <= a <= 15, within 1.6 · 2^-39. The quotient gives 2^-39 and 100u."""
    quotient = _polynomial(on, ROUGH_TAIL_ABOVE, a) / _polynomial(on, ROUGH_TAIL_BELOW, a)
    return rough_power(on, a * a, -LOG2_E / 2) * quotient


def small_erf(on: Vectors, x: Vector) -> Vector:
    """erf x for |x| <= 0.5, within 10u."""
    return x * _polynomial(on, _ERF, x * x)


def sine(on: Vectors, size: Vector, phase: float) -> tuple[Vector, Vector]:
    """sin(size + phase · π) for size >= 0, and its distance in half turns from the nearest zero.

    Each piece of 1 / π times 24 bits is exact, and so is taking whole turns from it. Their sum is
    kept in two parts, with an absolute error below 2^-95 min(size, 1). Apart from that, the angle
    is within 4u, and the series, which is at least 0.63 times the angle, within 20u.
    """
    high = low = 0.0
    for piece in _HALF_TURNS:
        product = size * piece
        term = on.fma(on.rint(product * 0.5), -2.0, product)
        total = term + high
        high, low = total, sum_error(term, high, total) + low
    k = on.rint(high + phase)
    distance = (high - (k - phase)) + low
    angle = on.where(on.equal(on.rint(k * 0.5), k * 0.5), distance, -distance) * _PI
    return angle * _polynomial(on, _SINE, angle * angle), abs(distance)
