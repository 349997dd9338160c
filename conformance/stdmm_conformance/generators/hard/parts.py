"""What the kinds of hard data are made from. Values are binary64 arrays until they are fitted."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import stdmm
from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.formats import E8M0, Format, format_named
from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.build import amended
from stdmm_conformance.generators.compact import compact
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.pairs import Pair, named
from stdmm_conformance.operations.drawing import Shape, band, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.base import EngineTarget

FAST = EngineTarget("auto")
_ZERO_FACTORS = {"OP-ALPHA-ZERO": "alpha", "OP-BETA-ZERO": "beta"}


@dataclass(frozen=True)
class Setting:
    """The operands, the profile and the result of a product. By default it is the accumulator."""

    pair: Pair
    profile: str = "blocked"
    out: str | None = None

    @classmethod
    def of(cls, name: str, profile: str = "blocked", out: str | None = None) -> "Setting":
        """For operands that are named as in a case's id."""
        return cls(named(name)[0], profile, out)

    @property
    def result(self) -> Format:
        return format_named(self.out) if self.out else self.pair.accumulator

    @property
    def name(self) -> str:
        """As it ends a case's id."""
        into = "" if self.result == self.pair.accumulator else f"/{self.out}"
        return f"{self.pair.name}/{self.profile}{into}"

    @property
    def exchanged(self) -> "Setting":
        return replace(self, pair=Pair(self.pair.b, self.pair.a, self.pair.shift))

    def of_codes(self, rows: Array, columns: Array) -> Question:
        """The product of these codes, with B given as its columns."""
        return self.pair.question(rows, columns, self.profile, out=self.result)

    def of_values(self, rows: Array, columns: Array) -> Question:
        """The same, for values, which are cut to fit."""
        return self.of_codes(*map(fitted, (rows, columns), self.pair.formats))


def in_both_profiles(pairs: Iterable[Pair]) -> list[Setting]:
    """Each pair in each profile, with the accumulator as the result."""
    return [Setting(pair, profile) for pair in pairs for profile in PROFILES]


def fitted(values: Any, format: Format, rounding: str = "rtz", saturate: bool = False) -> Array:
    """The codes of these values, rounded toward zero unless told otherwise."""
    if format == E8M0:  # It is no destination of a conversion.
        return (np.frexp(values)[1] - 1 - format.least_exponent).astype(np.uint8)
    converted = stdmm.convert(
        np.asarray(values, np.float64), format.name, rounding=rounding, saturate=saturate
    )
    return converted.view(code_dtype(format))


def power(significands: Any, exponents: Any) -> Array:
    """Each significand times 2 to its exponent."""
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(np.asarray(significands, np.float64), np.asarray(exponents, np.int32))


def one_of(stream: Stream, shape: tuple[int, ...], options: Sequence[Array]) -> Array:
    """The entry of a random option, with one draw for each place of this shape."""
    return np.choose(stream.matrix(shape, 0, len(options) - 1), options)


def signs(stream: Stream, shape: Shape) -> Array:
    """1 or -1 in each place."""
    return 2 * stream.matrix(shape, 0, 1) - 1


def significands(stream: Stream, precision: int, shape: Shape) -> Array:
    """From 1 up to 2. Half have random bits, and the rest runs of ones or zeros, or one odd bit."""
    bits = max(precision - 1, 1)
    drawn, ones = stream.matrix(shape, 0, (1 << bits) - 1), (1 << bits) - 1
    bit = 1 << stream.matrix(shape, 0, bits)
    styles = [drawn & -bit, drawn | (bit - 1), bit >> 1, ones ^ (bit >> 1), bit - 1, ones & -bit]
    return 1 + power(np.choose(stream.matrix(shape, 0, 11), styles + [drawn] * 6), -bits)


def dense(stream: Stream, format: Format, shape: Shape, top: Any, spread: Any) -> Array:
    """Values of both signs, with exponents from `top` down by `spread`, as far as the format goes.

    Both may differ from line to line.
    """
    top = np.clip(top, format.least_exponent, top_exponent(format))
    below = stream.matrix(shape, 0, 1 << 30) % (np.minimum(spread, top - format.least_exponent) + 1)
    return power(signs(stream, shape) * significands(stream, format.precision, shape), top - below)


def with_inputs(question: Question, **inputs: Tensor) -> Question:
    """The question with these inputs as well, or in place of its own."""
    return amended(question, inputs)


def with_attributes(question: Question, **attributes: Any) -> Question:
    """The question with these attributes as well, or in place of its own."""
    return amended(question, {}, **attributes)


def tensor(values: Any, format: Format, rounding: str = "rtz") -> Tensor:
    """These values, made to fit."""
    return Tensor(fitted(np.atleast_2d(values), format, rounding), format)


def inner_products(question: Question) -> Array:
    """The results, in binary64. One that is not finite is given as 1."""
    codes = FAST.answer(with_attributes(question, out_format="binary64"))["d"]
    values = Encoded(codes, format_named("binary64")).binary64()
    return np.where(np.isfinite(values), values, 1)


def with_addend(setting: Setting, question: Question, values: Array) -> Question:
    """The values are c; or the bias, where the product is one that BLAS could ask for."""
    name, format = ("bias", setting.result) if setting.out else ("c", setting.pair.accumulator)
    shape = question.outputs()["d"][1]
    return with_inputs(question, **{name: tensor(np.broadcast_to(values, shape), format)})


def with_residue(setting: Setting, question: Question) -> Question:
    """The addend takes away the leading bits of each sum, so that the result shows the rest."""
    return with_addend(setting, question, -inner_products(question))


def rescaled(stream: Stream, question: Question, low: int = -9, high: int = 8) -> Question:
    """Every block scale is drawn anew, from 2^low to 2^high as far as its format goes."""
    scales = {
        name: Tensor(band(stream, x.format, x.codes.shape, low, high), x.format)
        for name, x in question.inputs.items()
        if name.endswith("_scales")
    }
    return with_inputs(question, **scales)


def exchanged(question: Question) -> Question:
    """The transposed product, in which A and B have changed places."""

    def other(name: str) -> str:
        side, mark, rest = name.partition("_")
        return {"a": "b", "b": "a"}.get(side, side) + mark + rest

    turned = {other(name): x for name, x in question.inputs.items()}
    inputs = {name: Tensor(x.codes.T.copy(), x.format) for name, x in sorted(turned.items())}
    attributes = {other(name): value for name, value in question.attributes.items()}
    return Question(question.operation, attributes, inputs)


class Term(NamedTuple):
    """One product of every dot product. A column varies it by row, and a row by column."""

    significand: Any
    exponent: Any


def spell(
    pair: Pair, terms: Sequence[Term], lanes: Sequence[Sequence[int]], lines: Sequence[Array]
) -> None:
    """Write each term into its lanes of the rows and the columns, wherever the formats reach it.

    Its other factor is a power of two, so a term that varies widely needs its second lane.
    """
    for term, places in zip(terms, lanes, strict=True):
        significand, exponent = np.broadcast_arrays(*map(np.atleast_2d, term))
        side = int(exponent.shape[1] > 1)
        own, other = pair.formats[side], pair.formats[1 - side]
        left = (significand != 0) & (pair.lowest <= exponent) & (exponent <= pair.highest)
        significand, exponent, left = (
            significand.ravel(),
            exponent.ravel() - pair.shift,
            left.ravel(),
        )
        for lane in places:
            if not left.any():
                break
            least, most = exponent[left].min(), exponent[left].max()
            level = min(-(-(least + most) // 4), least - own.least_exponent)
            level = max(level, most - top_exponent(own))
            level = np.clip(level, other.least_exponent, top_exponent(other))
            here = left & (exponent - level >= own.least_exponent)
            lines[side][:, lane] = np.where(here, power(significand, exponent - level), 0)
            lines[1 - side][:, lane] = power(1, level)
            left = left & ~here


def spelled(setting: Setting, terms: Sequence[Term], lanes: Sequence[int], length: int) -> Question:
    """The product whose every element is the sum of these terms. Each takes two of the lanes."""
    shape = np.broadcast_shapes((1, 1), *(np.shape(part) for term in terms for part in term))
    lines = [np.zeros((count, length)) for count in shape]
    spell(setting.pair, terms, [lanes[2 * n : 2 * n + 2] for n in range(len(terms))], lines)
    return setting.of_values(*lines)


class Construction(NamedTuple):
    """A kind of hard product, in numbered variants, and the fault that it is there to catch."""

    name: str
    make: Callable[[Stream, Setting, int], Question]
    variants: Callable[[Pair], int]
    requirements: str
    fault: str
    is_sided: bool = False
    """Whether A and B have different parts in it, so that it is made both ways round."""

    def question(self, stream: Stream, setting: Setting, variant: int, side: str) -> Question:
        """On the side "b", A and B have exchanged their parts."""
        if side == "b":
            return exchanged(self.make(stream, setting.exchanged, variant))
        return self.make(stream, setting, variant)


def _can_test(id: str, question: Question) -> bool:
    """A kind of case names its requirements once, and some need what only some variants have."""
    if id in _ZERO_FACTORS:
        factor = question.inputs.get(_ZERO_FACTORS[id])
        return factor is not None and not factor.binary64().all()
    if id == "BLK-SPLIT":
        return "split" in question.attributes
    return not (id.startswith("EXA") and question.profile == "blocked")


def answered(name: str, tested: str, fault: str, question: Question, smoke: bool = False) -> Case:
    """The question in its shortest form, with the fast engines' answer."""
    ids = tuple(id for id in tested.split() if _can_test(id, question)) or ("BLK-ACCUMULATE",)
    return Case(name, ids, fault, compact(question), FAST.answer(question), smoke)


def _thinned(stream: Stream, question: Question, lines: int) -> Question:
    """About so many rows and columns. An odd step keeps both of two kinds that alternate."""
    steps = (-(-question.length(axis) // lines) | 1 for axis in "MN")
    rows, columns = (slice(stream.between(0, step - 1), None, step) for step in steps)
    return question.restricted(rows, columns)


def cases_of(
    kinds: Iterable[Construction],
    settings: Sequence[Setting],
    most: int | None = None,
    lines: int | None = None,
) -> Iterator[Case]:
    """Every variant of each kind in each setting. Those that are not sided take sides in turn.

    With `most`, only so many: the first, and others at random. With `lines`, each is thinned.
    """
    for kind, setting in ((kind, setting) for kind in kinds for setting in settings):
        tested, plans = requirements_for(kind.requirements, setting.pair, setting.profile), []
        for side in "ab":
            count = kind.variants((setting if side == "a" else setting.exchanged).pair)
            variants = range(count) if kind.is_sided else range(side == "b", count, 2)
            plans += [(variant, side) for variant in variants]
        # Both profiles draw the same data, which then takes room in a packed file only once.
        label = replace(setting, profile="blocked").name
        if most:
            plans = [*plans[:1], *Stream(kind.name + label).shuffled(plans[1:])[: most - 1]]
        for variant, side in plans:
            name = f"{kind.name}/{variant}{side}/{setting.name}"
            stream = Stream(f"{kind.name}/{variant}{side}/{label}")
            question = kind.question(stream, setting, variant, side)
            question = _thinned(stream, question, lines) if lines else question
            yield answered(name, tested, kind.fault, question)
