"""The error bounds on which the fast functions rest."""

import mpmath
import numpy as np
import pytest
from flint import fmpq, fmpq_poly, fmpz_poly

from stdmm.engines.formulas import elementary, functions
from stdmm.engines.formulas.vectors import BIAS, U

mp = mpmath.mp.clone()
mp.prec = 300


class Unfused:
    """NumPy, which rounds twice in `fma`, as the bounds allow."""

    sqrt, where, equal, copysign, rint = (
        np.sqrt,
        staticmethod(np.where),
        np.equal,
        np.copysign,
        np.rint,
    )
    at_least, at_most = np.maximum, np.minimum
    fma = staticmethod(lambda a, b, c: a * b + c)
    exponent = staticmethod(lambda x: np.frexp(x)[1] - 1.0)
    power_of_two = staticmethod(lambda biased: np.ldexp(1.0, (biased - BIAS).astype(int)))


def scaled_tail(a):
    return mp.ncdf(-a) * mp.exp(a * a / 2)


def inputs(low, high, seed=0):
    random = np.random.default_rng(seed)
    spread = random.uniform(low, high, 300) * np.where(
        np.arange(300) % 2, 1, random.random(300) ** 8
    )
    return np.float32([*spread, low, high]).astype(np.float64)


ON = Unfused()
APPROXIMATIONS = {
    "exp": (lambda x: elementary.exp(ON, x), mp.exp, -170, 170, 7),
    "expm1": (lambda x: elementary.expm1(ON, x), mp.expm1, -3, 3, 21),
    "log": (lambda x: elementary.log(ON, x), mp.log, 0.01, 4, 18),
    "log2": (lambda x: elementary.log(ON, x, base_two=True), lambda x: mp.log(x, 2), 0.01, 4, 18),
    "log1p": (lambda x: elementary.log(ON, x, plus=1.0), mp.log1p, -0.999, 3, 18),
    "tail": (lambda x: elementary.scaled_tail(ON, x), scaled_tail, 0, 15, 80),
    "rough exp": (
        lambda x: elementary.rough_power(ON, x, elementary.LOG2_E),
        mp.exp,
        -170,
        170,
        9000,
    ),
    "rough tail": (lambda x: elementary.rough_tail(ON, x), lambda x: mp.ncdf(-x), 0, 15, 26_000),
    "erf": (lambda x: elementary.small_erf(ON, x), mp.erf, -0.5, 0.5, 10),
    "sin": (lambda x: elementary.sine(ON, x, 0.0)[0], mp.sin, 0.1, 3e38, 24),
    "cos": (lambda x: elementary.sine(ON, x, 0.5)[0], mp.cos, 0, 100, 24),
}


@pytest.mark.parametrize("name", APPROXIMATIONS)
def test_each_approximation_is_within_its_stated_error(name):
    approximation, true, low, high, units = APPROXIMATIONS[name]
    x = inputs(low, high)
    errors = [abs(y / true(mp.mpf(at)) - 1) for at, y in zip(x, approximation(x), strict=True)]
    assert max(errors) <= units * U


def test_the_ends_hold_where_the_error_grows_with_the_argument():
    x, y = inputs(0.3, 3), inputs(-80, 80, seed=1)
    for at, power, low, high in zip(x, y, *functions.FORMULAS["pow"](ON, x, y), strict=True):
        assert abs(mp.log(at) * power) > 150 or low <= mp.mpf(at) ** power <= high
    x = inputs(-11, -1)
    x = x[x < -1e-9]
    for at, high, low in zip(x, *functions.FORMULAS["gelu_tanh"](ON, x), strict=True):
        argument = mp.sqrt(8 / mp.pi) * (at + mp.mpf("0.044715") * mp.mpf(at) ** 3)
        assert low <= at / (1 + mp.exp(-argument)) <= high


def exactly(coefficients):
    return fmpq_poly([fmpq(*x.as_integer_ratio()) for x in coefficients])


def stays_within(rough, true, bits, low, high):
    """Whether two polynomials differ by less than 2^-bits of the second, all over an interval."""
    edges = [true * fmpq(1, 2**bits) + sign * (rough - true) for sign in (1, -1)]
    roots = [root for edge in edges for root, _ in edge.complex_roots()]
    is_outside = [x.imag != 0 or x.real < low or x.real > high for x in roots]
    return all(is_outside) and all(edge(0) > 0 for edge in edges)


def test_the_rough_fits_are_within_their_bounds_everywhere_and_no_tighter():
    """Each is held against a polynomial that is within 2^-47 of the truth."""
    series = exactly([float(mp.log(2) ** j / mp.factorial(j)) for j in range(15)])
    power = exactly(elementary.ROUGH_POWER)
    assert [stays_within(power, series, bits, -0.501, 0.501) for bits in (40, 41)] == [True, False]
    a, shift, degree = fmpq_poly([0, 1]), int(elementary.TAIL_SHIFT), len(elementary.TAIL) - 1
    terms = enumerate(exactly(elementary.TAIL).coeffs())
    tail = sum(c * (a - shift) ** j * (a + shift) ** (degree - j) for j, c in terms)
    rough = exactly(elementary.ROUGH_TAIL_ABOVE) * (a + shift) ** (degree + 1)
    true = exactly(elementary.ROUGH_TAIL_BELOW) * tail
    assert [stays_within(rough, true, bits, 0, 15) for bits in (39, 40)] == [True, False]


def test_the_tail_polynomial_is_within_40_units_everywhere():
    """The error E solves E' = a E + residual, and R solves the same with the constant -k.

    Integrating both down from the end gives |E| / R <= the larger of max |residual| / k and |E| / R
    at the end. A polynomial is at most the sum of its Chebyshev coefficients.
    """
    c, end = fmpq(int(elementary.TAIL_SHIFT)), fmpq(int(elementary.TAIL_END))
    q = exactly(elementary.TAIL)
    t, last = fmpq_poly([0, 1]), (end - c) / (end + c)
    s, k = (1 - t) / (2 * c), fmpq(int(mp.ldexp(1 / mp.sqrt(2 * mp.pi), 200)), 2**200)
    residual = 2 * c * s**3 * q.derivative() - s**2 * q - (1 + t) * q / 2 + k
    rest, bound = residual(fmpq_poly([last - 1, last + 1]) / 2), 0
    for degree in range(rest.degree(), -1, -1):
        chebyshev = fmpq_poly(fmpz_poly.chebyshev_t(degree))
        coefficient = rest[degree] / chebyshev[degree]
        rest, bound = rest - coefficient * chebyshev, bound + abs(coefficient)
    assert float(bound / k) < 40 * U
    at_end = q(last) / (end + c)
    assert abs(mp.mpf(int(at_end.p)) / int(at_end.q) / scaled_tail(mp.mpf(15)) - 1) < 40 * U
