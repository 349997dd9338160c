"""The core's objects, and what each stands for in the terms of the clauses."""

from collections.abc import Callable
from typing import Annotated, Any

from stdmm_proofs.clauses import formats, product, quantization, rounding, table
from stdmm_proofs.clauses.values import NAN, finite, infinity
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import core
from stdmm_proofs.symbolic.definitions import Kind
from stdmm_proofs.symbolic.paths import Maybe, any_of, fault, no, present, select
from stdmm_proofs.symbolic.sequences import Range
from stdmm_proofs.symbolic.unbounded import INTEGERS, TRUTHS, scaled


def of_core(module: str, name: str) -> Any:
    """A constant or a class of the core, noting that the query depends on it."""
    core().mentioned.add(name)
    return getattr(getattr(core(), module), name)


def require(x: Any, module: str, name: str) -> Any:
    if not isinstance(x, getattr(getattr(core(), module), name)):
        raise TypeError(f"{x!r} is not a {name}")
    return x


def is_tagged(x: Any, tag: str) -> Any:
    return x.kind == of_core("values", tag)


def size(x: Any) -> Any:
    """The magnitude of a finite `Value`."""
    return scaled(x.significand, x.exponent)


def signed(x: Any) -> Any:
    return select(x.negative, -size(x), size(x))


def meaning(x: Any) -> Any:
    """The value that a `Value` stands for."""
    special = select(is_tagged(x, "INFINITE"), infinity(x.negative), NAN)
    return select(is_tagged(x, "FINITE"), finite(signed(x)), special)


class CoreValues(Kind):
    _FIELDS = (
        ("kind", INTEGERS),
        ("negative", TRUTHS),
        ("significand", INTEGERS),
        ("exponent", INTEGERS),
    )

    def draw(self, name: str, *indices: Any) -> Any:
        fields = (kind.draw(f"{name}.{field}", *indices) for field, kind in self._FIELDS)
        return core().values.Value(*fields)

    def admit(self, x: Any) -> Any:
        require(x, "values", "Value")
        return x._make(kind.admit(getattr(x, field)) for field, kind in self._FIELDS)

    def holds(self, x: Any) -> Any:
        tags = "FINITE", "INFINITE", "NOT_A_NUMBER"
        return any_of(is_tagged(x, tag) for tag in tags) & (x.significand >= 0)


VALUE = CoreValues()


def a_value(v: Any, is_also: Callable[[Any], Any] = lambda _: True) -> Such:
    """Any `Value` that stands for v."""
    return Such(VALUE, lambda x: (meaning(x) == v) & is_also(x))


def a_code(v: Any, format: Any, minus: Any = False) -> Such:
    return Such(INTEGERS, lambda code: formats.is_code_of(code, v, format, minus))


class _UnknownFormat:
    """Any of the core's formats. Its attributes are the core's own."""

    def __init__(self, format: Any) -> None:
        self.format = format

    def __getattr__(self, name: str) -> Any:
        column = [getattr(core().formats.FORMATS[each], name) for each in table.NAMES]
        if None not in column:
            return self.format.look_up(column)
        is_none = self.format.look_up([x is None for x in column])
        return Maybe(is_none, self.format.look_up([x or 0 for x in column]))

    def __eq__(self, other: Any) -> Any:
        return self.format == FORMAT.from_core(other)

    def __ne__(self, other: Any) -> Any:
        return no(self == other)


class CoreFormats(formats.Formats):
    """A format of the core stands for the clauses' format of the same name."""

    def to_core(self, x: Any) -> Any:
        return core().formats.FORMATS[x.name] if isinstance(x.index, int) else _UnknownFormat(x)

    def from_core(self, x: Any) -> Any:
        if isinstance(x, _UnknownFormat):
            return x.format
        if core().formats.FORMATS[require(x, "formats", "Format").name] is not x:
            raise TypeError(f"{x!r} is not a format of the standard")
        return self.admit(x.name)


FORMAT = CoreFormats()


class _UnknownRounding:
    """The name of a mode, or a `Stochastic`."""

    def __init__(self, how: Any) -> None:
        self.how, self._is_stochastic = how, how.mode == "stochastic"

    def is_instance(self, class_: type) -> Any:
        return {core().rounding.Stochastic: self._is_stochastic}[class_]

    def __eq__(self, name: Any) -> Any:
        return (self.how.mode == name) & no(self._is_stochastic)

    def __ne__(self, name: Any) -> Any:
        return no(self == name)

    def __getattr__(self, name: str) -> Any:
        if name not in ("random", "bits"):
            raise AttributeError(name)
        fault(no(self._is_stochastic))
        return self.how.random if name == "random" else self.how.width


class CoreRoundings(rounding.Roundings):
    def to_core(self, x: Any) -> Any:
        return _UnknownRounding(x)

    def from_core(self, x: Any) -> Any:
        if isinstance(x, rounding.Rounding):
            return x
        return x.how if isinstance(x, _UnknownRounding) else self.admit(rounding.Rounding(x))


ROUNDING = CoreRoundings()


class Optional(Kind):
    """None, or a thing of this kind. `spare` stands where there is none."""

    optional = True

    def __init__(self, kind: Kind, spare: Callable[[], Any]) -> None:
        self.kind, self.spare = kind, spare

    def draw(self, name: str, *indices: Any) -> Maybe:
        return Maybe(TRUTHS.draw(f"{name}.absent", *indices), self.kind.draw(name, *indices))

    def admit(self, x: Any) -> Maybe:
        if x is None:
            return Maybe(True, self.spare())
        absent, item = (x.absent, x.item) if isinstance(x, Maybe) else (False, x)
        return Maybe(absent, self.kind.admit(item))

    def holds(self, x: Maybe) -> Any:
        return x.absent | self.kind.holds(x.item)

    def to_core(self, x: Maybe) -> Maybe:
        return Maybe(x.absent, self.kind.to_core(x.item))

    def from_core(self, x: Any) -> Maybe:
        if x is None:
            return self.admit(x)
        absent, item = (x.absent, x.item) if isinstance(x, Maybe) else (False, x)
        return Maybe(absent, self.kind.from_core(item))


class Present(Kind):
    """A result that the code has compared with None."""

    def from_core(self, x: Any) -> Any:
        return present(x)


class Splits(Kind):
    """The clauses write 0 where the core has None."""

    optional = True
    draw, admit = INTEGERS.draw, INTEGERS.admit

    def holds(self, x: Any) -> Any:
        return product.is_split(x)

    def to_core(self, x: Any) -> Maybe:
        return Maybe(x == 0, x)

    def from_core(self, x: Any) -> Any:
        split = Optional(INTEGERS, int).admit(x)
        fault(no(split.absent) & (split.item == 0))
        return select(split.absent, 0, split.item)


class CoreAttributes(product.Choosable):
    _KINDS = product.PROFILES, FORMAT, ROUNDING, TRUTHS, Splits()

    def to_core(self, x: Any) -> Any:
        fields = zip(x._fields, self._KINDS, x, strict=True)
        return core().operation.Attributes(**{name: k.to_core(part) for name, k, part in fields})

    def from_core(self, x: Any) -> Any:
        require(x, "operation", "Attributes")
        fields = zip(self.made._fields, self._KINDS, strict=True)
        return self.made(*(kind.from_core(getattr(x, name)) for name, kind in fields))


class CoreDestinations(quantization.Destinations):
    def to_core(self, x: Any) -> Any:
        element, scale = FORMAT.to_core(x.element), FORMAT.to_core(x.scale)
        return core().scaling.ScaledFormat(element=element, scale=scale, block=x.block)

    def from_core(self, x: Any) -> Any:
        require(x, "scaling", "ScaledFormat")
        return self.made(FORMAT.from_core(x.element), FORMAT.from_core(x.scale), x.block)


class Spans(Kind):
    """A `range` in steps of one."""

    def draw(self, name: str, *indices: Any) -> Range:
        return Range(INTEGERS.draw(f"{name}.start"), INTEGERS.draw(f"{name}.stop"))

    def admit(self, x: Any) -> Range:
        if not isinstance(x, Range):
            raise TypeError(f"{x!r} is not a range")
        return x

    def holds(self, x: Range) -> Any:
        return (x.step == 1) & (x.start >= 0) & (x.start <= x.stop)


Value = Annotated[Any, VALUE]
Format = Annotated[Any, FORMAT]
Destination = Annotated[Any, CoreFormats(*table.DESTINATIONS)]
ElementFormat = Annotated[Any, CoreFormats(*table.ELEMENTS)]
OperandFormat = Annotated[Any, CoreFormats(*table.OPERANDS)]
Rounding = Annotated[Any, ROUNDING]
Mode = Annotated[Any, CoreRoundings(False)]
Split = Annotated[Any, Splits()]
Bias = Annotated[Any, Optional(VALUE, lambda: of_core("values", "ZERO"))]
Attributes = Annotated[Any, CoreAttributes()]
ScaledFormat = Annotated[Any, CoreDestinations()]
Span = Annotated[Any, Spans()]
