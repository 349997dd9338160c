"""One of several names, such as a rounding mode or a format."""

from collections.abc import Iterator, Sequence
from typing import Any

from stdmm_proofs.symbolic.definitions import Kind, leaves
from stdmm_proofs.symbolic.paths import all_of, any_of, no, select
from stdmm_proofs.symbolic.unbounded import INTEGERS


class Choice:
    """`index` is its place in `names`, and may be unknown."""

    def __init__(self, index: Any, names: tuple[str, ...]) -> None:
        self.index, self.names = index, names
        self._answers: dict[Any, Any] = {}

    @property
    def name(self) -> str:
        if not isinstance(self.index, int):
            raise TypeError("this needs a proof by cases")
        return self.names[self.index]

    def among(self, *wanted: str) -> Any:
        if wanted not in self._answers:
            places = (at for at, name in enumerate(self.names) if name in wanted)
            self._answers[wanted] = any_of(self.index == at for at in places)
        return self._answers[wanted]

    def look_up(self, column: Sequence[Any]) -> Any:
        """Its entry in a column that has one for each name."""
        if isinstance(self.index, int):
            return column[self.index]
        if (key := (type(column[0]), *column)) not in self._answers:
            result, *others = dict.fromkeys(column)
            for entry in others:
                names = (name for name, x in zip(self.names, column, strict=True) if x == entry)
                result = select(self.among(*names), entry, result)
            self._answers[key] = result
        return self._answers[key]

    def __eq__(self, other: Any) -> Any:
        if isinstance(other, Choice) and other.names == self.names:
            return self.index == other.index
        if not isinstance(other, str):
            raise TypeError(f"{other!r} is not a name")
        return self.among(other)

    def __ne__(self, other: Any) -> Any:
        return no(self == other)

    @classmethod
    def select(cls, condition: Any, yes: "Choice", otherwise: "Choice") -> Any:
        return cls(select(condition, yes.index, otherwise.index), yes.names)

    def leaves(self) -> Iterator[Any]:
        return leaves(self.index)


class Choices(Kind):
    """Those among `names` that are `allowed`."""

    made: type = Choice

    def __init__(self, names: tuple[str, ...], allowed: Sequence[str] | None = None) -> None:
        self.names, self.allowed = names, tuple(allowed or names)

    def draw(self, name: str, *indices: Any) -> Any:
        return self.made(INTEGERS.draw(name, *indices), self.names)

    def admit(self, x: Any) -> Any:
        if isinstance(x, str) and x in self.names:
            return self.made(self.names.index(x), self.names)
        if not (isinstance(x, Choice) and x.names == self.names):
            raise TypeError(f"{x!r} is not one of {', '.join(self.names)}")
        return x

    def holds(self, x: Any) -> Any:
        return x.among(*self.allowed)

    def cases(self) -> Sequence[Any]:
        return [self.admit(name) for name in self.allowed]


class OneOf(Kind):
    """One of these Python objects, each with a `name`. A proof has to go by cases."""

    def __init__(self, *objects: Any) -> None:
        self.objects = objects

    def admit(self, x: Any) -> Any:
        if not any(x is known for known in self.objects):
            raise TypeError(f"{x!r} is not one of the cases")
        return x

    def leaves(self, x: Any) -> Iterator[Any]:
        yield x.name

    def cases(self) -> Sequence[Any]:
        return self.objects


class Record(Kind):
    """A named tuple, with a kind for each field."""

    def __init__(self, made: Any, *fields: Kind) -> None:
        self.made, self.fields = made, fields

    def draw(self, name: str, *indices: Any) -> Any:
        pairs = zip(self.made._fields, self.fields, strict=True)
        return self.made(*(kind.draw(f"{name}.{field}", *indices) for field, kind in pairs))

    def admit(self, x: Any) -> Any:
        if not isinstance(x, self.made):
            raise TypeError(f"{x!r} is not a {self.made.__name__}")
        return self.made(*(kind.admit(part) for kind, part in zip(self.fields, x, strict=True)))

    def holds(self, x: Any) -> Any:
        return all_of(kind.holds(part) for kind, part in zip(self.fields, x, strict=True))

    def leaves(self, x: Any) -> Iterator[Any]:
        for kind, part in zip(self.fields, x, strict=True):
            yield from kind.leaves(part)
