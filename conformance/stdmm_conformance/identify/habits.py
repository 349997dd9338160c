"""What libraries do around a matrix instruction, and the results that follow.

A habit changes one stage of a product, and a recipe is a few habits at different stages.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from stdmm.arrays.codes import Array, Encoded, Factor, RoundingPlan, code_dtype, storage_dtype
from stdmm.core.blocked import accumulator_format
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, TF32, WIDE, Format
from stdmm.engines import dispatch
from stdmm_conformance.hardware.setting import Setting, Side
from stdmm_conformance.identify.candidates import Arithmetic, product_of
from stdmm_conformance.identify.recordings import Recording

MAX_HABITS, MAX_PARTS = 3, 32

# Each stage, as it is put where the data show that it was changed, but not how.
OPERANDS = "the operands were narrowed"
FLUSHED_OPERANDS = "subnormal operands were flushed"
ACCUMULATOR = "a 16-bit accumulator"
SPLIT = "K was split"
ADDEND = "c was added last"
RESULT = "the result was narrowed"
FLUSHED_RESULTS = "subnormal results were flushed"

_HALVES = (BFLOAT16, BINARY16)
_VERBS = {"rtz": "cut to {}", "rne": "rounded to {}", "rna": "rounded to {} with ties away"}


class Habit(NamedTuple):
    """One change, in words and as the value that its stage reads."""

    stage: str
    text: str
    value: Any = True


Recipe = tuple[Habit, ...]


def _value(recipe: Recipe, stage: str) -> Any:
    return next((habit.value for habit in recipe if habit.stage == stage), None)


def _converted(x: Encoded, format: Format, mode: str = "rne") -> Encoded:
    if x.format == format:
        return x
    return Encoded(dispatch.convert(x, format, RoundingPlan(mode), False, "auto"), format)


def _holds(format: Format, x: Encoded) -> bool:
    return np.array_equal(_converted(x, format).binary64(), x.binary64(), equal_nan=True)


def _subnormal(x: Encoded) -> Array:
    values = np.abs(x.binary64())
    return np.asarray((values > 0) & (values < 2.0**x.format.emin))


def _flushed(x: Encoded) -> Encoded:
    zeros = x.codes & x.codes.dtype.type(x.format.sign_mask * x.format.has_negative_zero)
    return Encoded(np.where(_subnormal(x), zeros, x.codes), x.format)


def _operand_habits(setting: Setting, operands: list[Encoded]) -> Iterator[Habit]:
    if not {setting.a.format, setting.b.format} & set(WIDE) or setting.a.scaled or setting.b.scaled:
        return
    for format in (TF32, *_HALVES):
        if all(_holds(format, x) for x in operands):
            yield Habit(OPERANDS, f"the operands were taken as {format.name}", (format, "rne"))
            continue
        for mode in _VERBS if format == TF32 else ("rtz", "rne"):
            text = f"the operands were {_VERBS[mode].format(format.name)}"
            yield Habit(OPERANDS, text, (format, mode))


def _split_habits(setting: Setting, length: int, halves: list[Format]) -> Iterator[Habit]:
    """Segments of a power of two, or even shares in whole tiles, and the ways of adding them."""
    tiles = (32, 64) if setting.a.scaled or setting.b.scaled else (16, 32, 64)
    sizes = {tiles[0] << power for power in range(length.bit_length())}
    sizes |= {-(-length // (count * tile)) * tile for count in range(2, 9) for tile in tiles}
    for size in sorted((x for x in sizes if x < length <= x * MAX_PARTS), reverse=True):
        text = f"K was split at {size}"
        yield Habit(SPLIT, text, (size, None, None))
        if length > 2 * size:
            yield Habit(SPLIT, f"{text}, and the parts added exactly", (size, None, "exact"))
        for half in halves:
            yield Habit(SPLIT, f"{text}, and the parts stored in {half.name}", (size, half, None))
            yield Habit(SPLIT, f"{text}, and the parts added in {half.name}", (size, half, half))


def _habits(setting: Setting, recording: Recording) -> Iterator[Habit]:
    """Those that these formats allow, and that the results do not rule out at a glance."""
    a, b, c, d = *recording[:3], Encoded(recording.d, setting.result)
    yield from _operand_habits(setting, [Encoded(x.codes, x.format) for x in (a, b)])
    yield Habit(FLUSHED_OPERANDS, FLUSHED_OPERANDS)
    for half in _HALVES if setting.has_usual_accumulator else ():
        yield Habit(ACCUMULATOR, f"a {half.name} accumulator", half)
    halves = [x for x in _HALVES if x == d.format or (d.format in WIDE and _holds(x, d))]
    yield from _split_habits(setting, a.codes.shape[-1], halves)
    if c.binary64().any():
        yield Habit(ADDEND, ADDEND)
    for half, mode in product(halves, ("rne", "rtz")):
        if (half, mode) != (d.format, "rne"):
            yield Habit(RESULT, f"the result was {_VERBS[mode].format(half.name)}", (half, mode))
    if not _subnormal(d).any() and not d.binary64().all():
        yield Habit(FLUSHED_RESULTS, FLUSHED_RESULTS)


def inner_setting(setting: Setting, recipe: Recipe) -> Setting:
    """The formats that the instruction itself sees."""
    a, b, accumulator = setting.a, setting.b, setting.accumulator
    if narrowed := _value(recipe, OPERANDS):
        a = b = Side(narrowed[0])
        accumulator = BINARY32 if setting.has_usual_accumulator else accumulator
    accumulator = _value(recipe, ACCUMULATOR) or accumulator
    return Setting(a, b, accumulator, accumulator)


def recipes(setting: Setting, recording: Recording) -> Iterator[Recipe]:
    """Every recipe of up to `MAX_HABITS` that could change a result, the shortest first."""
    stages: dict[str, list[Habit]] = {}
    for habit in _habits(setting, recording):
        stages.setdefault(habit.stage, []).append(habit)
    sizes = [np.abs(Encoded(x.codes, x.format).binary64()) for x in recording[:2]]  # type: ignore[union-attr]
    least = [x.min(initial=np.inf, where=x > 0) for x in sizes]

    def is_possible(recipe: Recipe) -> bool:
        inner = inner_setting(setting, recipe)
        formats = inner.a.format, inner.b.format
        if _value(recipe, FLUSHED_OPERANDS) and all(
            x >= 2.0**format.emin for x, format in zip(least, formats, strict=True)
        ):
            return False
        half = _value(recipe, ACCUMULATOR)
        return half is None or all(x == half or x.bits <= 8 for x in formats)

    for count in range(1, MAX_HABITS + 1):
        for chosen in combinations(stages.values(), count):
            yield from filter(is_possible, product(*chosen))


def _segments(x: Factor, dimensions: int, start: int, size: int, count: int) -> Factor:
    """`count` segments of K from `start`, along a new first axis."""

    def cut(codes: Array, block: int) -> Array:
        width = -(-size // block)
        kept = codes[..., start // block : start // block + count * width]
        kept = kept.reshape(*(1,) * (dimensions - kept.ndim), *kept.shape[:-1], count, width)
        return np.moveaxis(kept, -2, 0)

    if x.scaled is None or x.scale_codes is None:
        return replace(x, codes=cut(x.codes, 1))
    return replace(x, codes=cut(x.codes, 1), scale_codes=cut(x.scale_codes, x.scaled.block))


class Trial:
    """Predicts one recording's results. Recipes that share their early stages share that work."""

    def __init__(self, setting: Setting, recording: Recording) -> None:
        self.setting, self.recording = setting, recording
        self._operands = cache(self._make_operands)
        self._parts = cache(self._make_parts)

    def _make_operands(self, narrowed: tuple[Format, str] | None, flush: bool) -> list[Factor]:
        made = []
        for factor in (self.recording.a, self.recording.b):
            x = Encoded(factor.codes, factor.format)
            x = _converted(x, *narrowed) if narrowed else x
            made.append(replace(factor, codes=(_flushed(x) if flush else x).codes, format=x.format))
        return made

    def _make_parts(self, arithmetic: Arithmetic, early: Recipe, size: int | None) -> Encoded:
        """The accumulator of each segment of K, along the first axis."""
        inner, shape = inner_setting(self.setting, early), self.recording.d.shape
        operands = self._operands(_value(early, OPERANDS), _value(early, FLUSHED_OPERANDS))
        length, parts = operands[0].codes.shape[-1], []
        engine = self.recording.engine_for(arithmetic)
        whole, rest = divmod(length, size := size or length)
        for start, width, count in [(0, size, whole), (whole * size, rest, 1)][: 1 + bool(rest)]:
            a, b = (_segments(x, len(shape), start, width, count) for x in operands)
            c = np.zeros((count, *shape), code_dtype(inner.result))
            if start == 0 and not _value(early, ADDEND) and self.recording.c.codes.any():
                c[0] = _converted(self.recording.c, inner.result).codes
            parts.append(product_of(arithmetic, inner, a, b, Encoded(c, inner.result), engine))
        return Encoded(np.concatenate(parts), inner.result)

    def _total(self, parts: Encoded, wide: Format, split: Any, adds_c: bool) -> Encoded:
        _, stored, added = split or (None, None, None)
        parts = _converted(parts, stored or parts.format)
        if added == "exact":
            rows = Factor(parts.codes.reshape(len(parts.codes), -1).T, parts.format)
            ones = Factor(np.ones((1, len(parts.codes)), np.float32).view(np.uint32), BINARY32)
            zeros = Encoded(np.zeros((len(rows.codes), 1), code_dtype(wide)), wide)
            setting = replace(self.setting, result=wide)
            codes = product_of("exact", setting, rows, ones, zeros).reshape(parts.codes.shape[1:])
            parts = Encoded(codes[None], wide)
        dtype = storage_dtype(wide)
        with np.errstate(all="ignore"):
            typed = parts.typed() if isinstance(added, Format) else parts.typed().astype(dtype)
            total = reduce(np.add, typed).astype(dtype)
            total = total + _converted(self.recording.c, wide).typed() if adds_c else total
        return Encoded(total.view(code_dtype(wide)), wide)

    def predict(self, recipe: Recipe, arithmetic: Arithmetic) -> Array:
        """The codes of the results, where the instruction is this arithmetic."""
        early = tuple(x for x in recipe if x.stage not in (SPLIT, RESULT, FLUSHED_RESULTS))
        split, inner = _value(recipe, SPLIT), inner_setting(self.setting, early)
        parts = self._parts(arithmetic, early, split and split[0])
        wide = accumulator_format(inner.a.format, inner.b.format)
        wide = inner.result if inner.result.bits > wide.bits else wide
        d = self._total(parts, wide, split, bool(_value(recipe, ADDEND)))
        d = _converted(d, *(_value(recipe, RESULT) or (self.setting.result,)))
        d = _flushed(d) if _value(recipe, FLUSHED_RESULTS) else d
        return _converted(d, self.setting.result).codes
