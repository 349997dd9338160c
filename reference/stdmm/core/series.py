"""Intervals around the elementary functions (clause 15). More bits give narrower ones.

A function under `_increasing` is written for one number n / d, where d is a power of two.
"""

from collections.abc import Callable
from functools import cache

from stdmm.core.intervals import Interval, whole

Ratio = tuple[int, int]
Enclosure = Callable[[Interval, int], Interval]


def _series(first: Ratio, ratio: Callable[[int], Ratio], bits: int) -> Interval:
    """Clause 15: an infinite sum, in which term k is term k - 1 times ratio(k).

    Once the ratio is at most a half in size it must stay so. The rest of the series is then at most
    twice its next term.
    """
    small = (abs(first[0]) << bits) // first[1]
    large, negative = small + 1, first[0] < 0
    low = high = k = 0
    while True:
        low, high = (low - large, high - small) if negative else (low + small, high + large)
        k += 1
        p, q = ratio(k)
        small, large, negative = small * abs(p) // q, large * abs(p) // q + 1, negative != (p < 0)
        if large <= 2 and 2 * abs(p) <= q:
            return Interval(low - 2 * large, high + 2 * large, bits)


def _increasing(at: Callable[[int, int, int], Interval]) -> Enclosure:
    """Clause 15: extend a strictly increasing function from one number to an interval."""

    def across(x: Interval, bits: int) -> Interval:
        """Clause 15."""
        x = x.at_scale(max(x.scale, 0))
        lowest = at(x.low, 1 << x.scale, bits)
        if x.low == x.high:
            return lowest
        highest = at(x.high, 1 << x.scale, bits)
        scale = max(lowest.scale, highest.scale)
        return Interval(lowest.at_scale(scale).low, highest.at_scale(scale).high, scale)

    return across


def newton_step(n: int, root: int) -> int:
    """Clause 15: from an integer above √n to a smaller one that is not below its floor."""
    return (root + n // root) >> 1


def whole_root(n: int) -> int:
    """Clause 15: the floor of √n."""
    root = 1 << (n.bit_length() + 1) // 2
    while root * root > n:
        root = newton_step(n, root)
    return root


@_increasing
def sqrt(n: int, d: int, bits: int) -> Interval:
    """Clause 15: the square root. It is exact if it is rational."""
    square = n * d << 2 * bits
    root = whole_root(square)
    return Interval(root, root if root * root == square else root + 1, d.bit_length() - 1 + bits)


@_increasing
def exp(n: int, d: int, bits: int) -> Interval:
    """Clause 15: e^x, for an x that is not far above zero. It is exact at 0, and never negative."""
    if n == 0:
        return whole(1)
    if n < -bits * d:
        return Interval(0, 1, bits)
    halvings = (abs(n) // d).bit_length() + 4
    root = _series((1, 1), lambda k: (n, k * d << halvings), bits)
    low, high = root.low, root.high
    for _ in range(halvings):
        low, high = low * low >> bits, (high * high >> bits) + 1
    return Interval(low, high, bits)


def _log_near_one(n: int, d: int, bits: int) -> Interval:
    """Clause 15: log x = 2 atanh((x - 1) / (x + 1)), for x from a half to 2."""
    if n == d:
        return whole(0)
    p, q = (n - d) * (n - d), (n + d) * (n + d)
    return _series((2 * (n - d), n + d), lambda k: (p * (2 * k - 1), q * (2 * k + 1)), bits)


@cache
def log_of_two(bits: int) -> Interval:
    """Clause 15."""
    return _log_near_one(2, 1, bits)


def _split_log(n: int, d: int, bits: int) -> tuple[Interval, Interval]:
    """Clause 15: e(x), and the logarithm of x / 2^e(x)."""
    power = whole(n.bit_length() - d.bit_length())
    return power, _log_near_one(n, 1 << n.bit_length() - 1, bits)


@_increasing
def log(n: int, d: int, bits: int) -> Interval:
    """Clause 15: the logarithm of a positive number. It is exact at 1."""
    power, rest = _split_log(n, d, bits)
    return power * log_of_two(bits) + rest


@_increasing
def log2(n: int, d: int, bits: int) -> Interval:
    """Clause 15: the same to the base 2. It is exact at the powers of two."""
    power, rest = _split_log(n, d, bits)
    return power + rest * whole(1).over(log_of_two(bits), bits)


@cache
def pi(bits: int) -> Interval:
    """Clause 15: π = 2 (1 + 1/3 + 1·2/(3·5) + ...)."""
    return _series((2, 1), lambda k: (k, 2 * k + 1), bits)


@cache
def root_over_pi(n: int, bits: int) -> Interval:
    """Clause 15: √(n / π)."""
    return sqrt(whole(n).over(pi(bits), bits), 0).at_scale(bits)


def sine(x: Interval, quarters: int, bits: int) -> Interval:
    """Clause 15: sin(x + quarters · π / 2), for an x that is given exactly."""
    half_turn = pi(bits + abs(x.at_scale(0).low).bit_length())
    phase = x + half_turn * Interval(quarters, quarters, 1)
    turns = (2 * phase.at_scale(half_turn.scale).low + half_turn.low) // (2 * half_turn.low)
    rest = (phase - half_turn * whole(turns)).at_scale(bits)
    p, q, width = -rest.low * rest.low, 1 << 2 * bits, rest.high - rest.low
    near = _series((rest.low, 1 << bits), lambda k: (p, q * 2 * k * (2 * k + 1)), bits)
    # The sine moves no faster than its argument.
    return (near + Interval(-width, width, bits)) * whole(-1 if turns % 2 else 1)


@_increasing
def erf(n: int, d: int, bits: int) -> Interval:
    """Clause 15: the error function. Far out, it is short of ±1 by less than e^(-x²)."""
    p, q = n * n, d * d
    if p > bits * q:
        return (whole(1) - Interval(0, 1, bits)) * whole(1 if n > 0 else -1)
    bits += 2 * (p // q)  # The terms grow to about e^(x²) before they shrink.
    terms = _series((n, d), lambda k: (-p * (2 * k - 1), q * k * (2 * k + 1)), bits)
    return terms * root_over_pi(4, bits)


@_increasing
def sigmoid(n: int, d: int, bits: int) -> Interval:
    """Clause 15: 1 / (1 + e^-x). Far out, its ends are still within 0 and 1."""
    small = exp(Interval(-abs(n), -abs(n), d.bit_length() - 1), bits)
    upper = whole(1).over(whole(1) + small, bits)
    return upper if n >= 0 else whole(1) - upper
