"""Inputs that show how a sum is made: ties, cancellations, and terms at every distance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.formats import Format
from stdmm.devices import Instruction
from stdmm_conformance.hardware.inputs import hard_dots
from stdmm_conformance.hardware.setting import Batch, Setting, Side, to_codes
from stdmm_conformance.operations.drawing import top_exponent

# The size of c, and then of four products. T: at the top. X: cancels the first product.
# H: about half the result's last place. B: below that. A: anywhere. 0: zero.
# fmt: off
_PLOTS = (
    "TA000", "AT000", "0TA00", "XTA00", "XTA00", "ATX00", "ATX00", "0TXA0", "0TXA0", "THB00",
    "THB00", "0THB0", "BTH00", "HTB00", "TB000", "BT000", "0TB00", "0TB00", "TTTTT", "ATAAA",
    "TH000", "TT000", "0T000", "T0000", "THHBB", "XTHB0", "0TBBB", "TBBBB", "TAA00",
)
# fmt: on
_ROLES = np.array([list(plot) for plot in _PLOTS])


class Aim(NamedTuple):
    """Where an instruction's limits lie: how far below E it cuts, and its least E."""

    depths: tuple[int, ...]
    floor: int | None

    @classmethod
    def at(cls, rule: Instruction) -> "Aim":
        limits = [rule.group_bits, rule.merge_bits, rule.alignment_bits, rule.addend_bits]
        limits += [rule.addend_reach, rule.sum_bits, rule.result_precision]
        return cls(tuple({x: 0 for x in limits if x is not None}), rule.exponent_floor)


def _significands(rng: Generator, shape: tuple[int, ...], format: Format, plain: Array) -> Array:
    """In [1, 2). `plain` is the share that are exactly 1."""
    last = 2.0 ** (1 - format.precision)
    styles = [1.5, 2 - last, 1 + last, *(1 + rng.random((3, *shape)))]
    return np.where(rng.random(shape) < plain, 1.0, np.choose(rng.integers(0, 6, shape), styles))


def _lowest(format: Format, subnormal: bool) -> int:
    return format.least_exponent if subnormal else format.emin


def _tops(rng: Generator, setting: Setting, roles: Array, edges: bool) -> Array:
    """The exponent of each case's largest term."""
    a, b, result = setting.a.format, setting.b.format, setting.result
    column, ceiling = (len(roles), 1), top_exponent(result)
    highest = top_exponent(a) + top_exponent(b)
    # Where only c is at the top, it may stand far above any product.
    above = ~(roles[:, 1:] == "T").any(axis=1, keepdims=True) * rng.integers(0, 25, column)
    middle = np.minimum(min(highest, 60) + above, ceiling - 3) - rng.integers(0, 4, column)
    if not edges:
        return middle
    lowest = a.least_exponent + b.least_exponent
    choices = [
        rng.integers(result.least_exponent - 2, result.emin + 2, column),
        result.emin + rng.integers(-2, 2, column),
        ceiling + rng.integers(-1, 2, column),
        rng.integers(max(lowest, result.emin), min(highest, ceiling) + 1, column) + above,
        middle,
    ]
    tops = np.choose(rng.integers(0, len(choices), column), choices)
    reachable = (tops >= lowest) & (tops <= highest + 1)
    return np.where(reachable | (rng.random(column) < 0.2), tops, choices[3])


def _aimed_tops(rng: Generator, setting: Setting, aim: Aim, tops: Array) -> Array:
    """Some of the tops, moved onto the least normal number, half the least one, and the floor."""
    wide = setting.accumulator
    marks = [wide.emin, wide.emin, wide.emin - 1, wide.least_exponent - 1]
    marks += [] if aim.floor is None else [aim.floor - x for x in (0, 1, 2, 4)]
    moved = rng.choice(marks, tops.shape)
    reachable = moved >= setting.a.format.least_exponent + setting.b.format.least_exponent
    return np.where(rng.random(tops.shape) < np.where(reachable, 0.5, 0.1), moved, tops)


def _exponents(
    rng: Generator, setting: Setting, roles: Array, edges: bool, aim: Aim | None
) -> Array:
    top, wide, shape = _tops(rng, setting, roles, edges), setting.accumulator, roles.shape
    if aim is not None and edges:
        top = _aimed_tops(rng, setting, aim, top)
    # Some devices keep fewer bits than their accumulator has.
    short = rng.integers(8, wide.precision + 1, top.shape)
    precision = np.where(rng.random(top.shape) < 0.8, wide.precision, short)
    last = np.maximum(top - precision + 1, wide.least_exponent)
    levels = {
        "H": last - rng.choice([0, 1, 1, 1, 2, 2], shape),
        "B": last - 1 - rng.integers(0, rng.choice([4, 12, 24], shape)),
        "A": top - rng.integers(0, wide.precision + 26, shape),
    }
    if aim is not None:
        highest = top if aim.floor is None else np.maximum(top, aim.floor)
        for role in "BA":
            at_cut = highest - rng.choice(aim.depths, shape) - rng.integers(-1, 3, shape)
            levels[role] = np.where(rng.random(shape) < 0.6, at_cut, levels[role])
    if aim is not None and edges:
        # Beside large products, a subnormal c shows only by deciding a tie.
        is_tiny = (np.arange(shape[1]) == 0) & (rng.random(shape) < 0.25)
        levels["B"] = np.where(is_tiny, wide.emin - 2, levels["B"])
    near_top = top - rng.choice([0, 0, 0, 1, 2], shape)
    return np.select([roles == role for role in levels], list(levels.values()), near_top)


def _factors(
    rng: Generator, setting: Setting, exponents: Array, plain: Array, edges: bool
) -> tuple[Array, Array]:
    """Positive pairs with these sums of exponents, or zero where that is too small."""
    a, b, shape = setting.a.format, setting.b.format, exponents.shape
    low = np.maximum(_lowest(a, edges), exponents - top_exponent(b))
    high = np.minimum(top_exponent(a), exponents - _lowest(b, edges))
    share = rng.random(shape)
    share = np.where(edges & (rng.random(shape) < 0.15), np.round(share), share)
    own = np.minimum(np.round(low + share * (high - low)).astype(int), top_exponent(a))
    other = np.minimum(exponents - own, top_exponent(b))
    left = np.ldexp(_significands(rng, shape, a, plain), own) * (high >= _lowest(a, edges))
    return left, np.ldexp(_significands(rng, shape, b, plain**0.5), other)


def _places(rng: Generator, count: int, length: int) -> Array:
    """Distinct indices for up to four products, mostly near each other."""
    width = np.minimum(rng.choice([4, 4, 8, 32, length], (count, 1)), length)
    start = rng.integers(0, length // width) * width * (rng.random((count, 1)) < 0.5)
    keys = rng.random((count, length)) + (np.arange(length) >= width)
    return start + np.argsort(keys, axis=1)[:, :4]


def _scales(rng: Generator, side: Side, count: int, length: int) -> Array:
    if side.scaled is None:
        return side.unit_scales(count, length)
    shape, scale = (count, side.scaled.scale_count(length)), side.scaled.scale
    spread = rng.choice([0, 3, 20, 70], (count, 1)) * top_exponent(scale) // 100
    exponents = rng.integers(-spread, spread + 1, shape) + rng.integers(-spread, spread + 1)
    codes = to_codes(np.ldexp(_significands(rng, shape, scale, np.array(0.5)), exponents), scale)
    rare = rng.choice(np.array([0, scale.nan_code], np.uint8), shape)
    return np.where(rng.random(shape) < 0.02 / shape[1], rare, codes)


def _with_scales(rng: Generator, batch: Batch) -> Batch:
    """Random scales, where there are any. c keeps its size beside the first block."""
    setting, result = batch.setting, batch.setting.result
    if setting.a.scaled is None and setting.b.scaled is None:
        return batch
    scales = [_scales(rng, side, len(batch), batch.length) for side in (setting.a, setting.b)]
    c = Encoded(batch.c, result).binary64()
    for side, codes in zip((setting.a, setting.b), scales, strict=True):
        if side.scaled is not None:
            c = c * Encoded(codes[:, 0], side.scaled.scale).binary64()
    moved = np.where(np.isfinite(c), to_codes(np.nan_to_num(c), result), batch.c)
    return replace(batch, a_scales=scales[0], b_scales=scales[1], c=moved)


@np.errstate(all="ignore")
def sparse(
    rng: Generator, setting: Setting, count: int, length: int, edges: bool, aim: Aim | None = None
) -> Batch:
    """A few finite terms, so that each case depends on few of a model's parameters.

    Only with `edges` do they reach subnormals, overflow and -0.
    """
    roles = _ROLES[rng.integers(0, len(_ROLES), count)]
    exponents = _exponents(rng, setting, roles, edges, aim)
    plain = rng.choice([0.1, 0.6, 0.9], (count, 1))
    signed = rng.choice([-1.0, 1.0], roles.shape) * (roles != "0")
    signed = signed if edges else signed + 0.0
    left, right = _factors(rng, setting, exponents[:, 1:], plain, edges)
    a, b = to_codes(left * signed[:, 1:], setting.a.format), to_codes(right, setting.b.format)
    first = Encoded(a[:, 0], setting.a.format).binary64()
    cancels = roles[:, 2] == "X"
    a[cancels, 1], b[cancels, 1] = to_codes(-first, setting.a.format)[cancels], b[cancels, 0]
    c = np.ldexp(_significands(rng, (count,), setting.result, plain[:, 0]), exponents[:, 0])
    opposite = -first * Encoded(b[:, 0], setting.b.format).binary64()
    c = np.nan_to_num(np.where(roles[:, 0] == "X", opposite, np.nan_to_num(c) * signed[:, 0]))
    places, spread = _places(rng, count, length), []
    for codes in (a, b):
        spread.append(np.zeros((count, length), codes.dtype))
        np.put_along_axis(spread[-1], places, codes[:, :length], axis=1)
    batch = Batch.unscaled(setting, spread[0], spread[1], to_codes(c, setting.result))
    return _with_scales(rng, batch) if edges else batch


@np.errstate(all="ignore")
def dense(rng: Generator, setting: Setting, count: int, length: int) -> Batch:
    """Full rows over the whole range, with infinities and NaN."""
    dots = hard_dots(rng, setting.a.format, setting.b.format, setting.result, count, length)
    return _with_scales(rng, Batch.unscaled(setting, *dots))


def zeros(rng: Generator, setting: Setting, count: int, length: int) -> Batch:
    """Zeros and a few numbers that may become zero, mostly of one sign, as -0 needs."""
    lean = rng.choice([0, 0.5, 1, 1], (count, 1))

    def draw(format: Format, width: int, usual: float, negative: Array | float) -> Array:
        shape, small = (count, width), 2.0 ** np.array([format.least_exponent, format.emin])
        sizes = np.where(rng.random(shape) < 0.7 / width, rng.choice(small, shape), usual)
        flipped = (rng.random(shape) < negative) ^ (rng.random(shape) < 0.2 / width)
        return to_codes(np.where(flipped, -sizes, sizes), format)

    a, b = draw(setting.a.format, length, 0, lean), draw(setting.b.format, length, 1, 0)
    tiny = to_codes(np.full(1, 2.0**setting.b.format.emin), setting.b.format)
    b = np.where(rng.random((count, 1)) < 0.3, tiny, b)
    return Batch.unscaled(setting, a, b, draw(setting.result, 1, 0, lean)[:, 0])


def inexact(rng: Generator, setting: Setting, count: int, length: int) -> Batch:
    """Full rows of moderate values, on which nearly every addition has an error."""

    def draw(format: Format, shape: tuple[int, ...]) -> Array:
        top = min(top_exponent(format), top_exponent(setting.result) // 4, 8)
        exponents = rng.integers(max(format.emin, top - 14), top + 1, shape)
        signs = rng.choice([-1, 1], shape)
        return to_codes(np.ldexp(1 + rng.random(shape), exponents) * signs, format)

    a, b = (draw(side.format, (count, length)) for side in (setting.a, setting.b))
    return Batch.unscaled(setting, a, b, draw(setting.result, (count,)))


def hostile(rng: Generator, setting: Setting, count: int, length: int) -> list[Batch]:
    """About `count` cases, of every kind."""
    share = max(count // 8, 1)
    return [
        sparse(rng, setting, 2 * share, length, edges=False),
        sparse(rng, setting, 4 * share, length, edges=True),
        dense(rng, setting, 2 * share, length),
    ]


def near_clamps(
    rng: Generator, setting: Setting, rule: Instruction, count: int, length: int
) -> Batch:
    """Integers, often at the ends of their ranges, with a c that is near a limit."""

    def draw(format: Format) -> Array:
        ends = rng.choice([format.largest_rank, format.sign_mask], (count, length))
        is_end = rng.random((count, length)) < rng.choice([0, 0.5, 1], (count, 1))
        return np.where(is_end, ends, rng.integers(0, 1 << format.bits, (count, length))).astype(
            np.uint8
        )

    limits = rng.choice([-1, 0, 1], count) << ((rule.clamp_bits or 32) - 1)
    c = limits + (rng.integers(-(1 << 17), 1 << 17, count) >> rng.integers(0, 12, count))
    return Batch.unscaled(
        setting, draw(setting.a.format), draw(setting.b.format), c.astype(np.uint32)
    )


def aimed_batches(
    rng: Generator, setting: Setting, rule: Instruction, count: int, length: int | None
) -> list[Batch]:
    """About `count` cases near the rule's limits. Only whole instructions can give -0."""
    if rule.is_integer:
        return [near_clamps(rng, setting, rule, count // 2, n * rule.span) for n in (1, 3)]
    aim, span, share = Aim.at(rule), rule.span, max(count // 16, 1)
    return [
        sparse(rng, setting, 8 * share, length or 4, edges=True, aim=aim),
        sparse(rng, setting, 3 * share, length or span, edges=False, aim=aim),
        zeros(rng, setting, 2 * share, length or span),
        dense(rng, setting, 2 * share, length or span),
        sparse(rng, setting, share, length or 2 * span, edges=True, aim=aim),
    ]


def masked(setting: Setting, kinds: Array) -> tuple[Batch, float]:
    """Terms that are huge (2), minus that (-2), tiny (1) or zero; and the value of a tiny one.

    A tiny term is lost if it meets a huge one before the two huge ones have cancelled. The last
    column of `kinds` is c.
    """
    formats = setting.a.format, setting.b.format
    room = top_exponent(setting.result if kinds[:, -1].max() > 1 else setting.accumulator)
    high = [min(top_exponent(format), room // 2, 40) for format in formats]
    subnormal = sum(high) - sum(format.emin for format in formats) < 36
    low = [max(_lowest(format, subnormal), setting.result.emin // 2, -20) for format in formats]
    sizes = [np.where(abs(kinds) == 2, 2.0**x, 2.0**y) for x, y in zip(high, low, strict=True)]
    left, right = sizes[0] * np.sign(kinds), sizes[1]
    a, b = to_codes(left[:, :-1], formats[0]), to_codes(right[:, :-1], formats[1])
    c = to_codes(left[:, -1] * right[:, -1], setting.result)
    return Batch.unscaled(setting, a, b, c), 2.0 ** sum(low)
