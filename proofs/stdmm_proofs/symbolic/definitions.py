"""Defined functions, which the solver takes for arbitrary ones until a proof unfolds them.

The annotations of a function give the `Kind` of each of its parameters, and of its result.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import z3

from stdmm_proofs.symbolic.paths import Bool, current, formula, know, select


class Kind:
    """A type of thing that a statement speaks of."""

    def draw(self, name: str, *indices: Any) -> Any:
        """An unknown one, which is an arbitrary function of these terms."""
        raise NotImplementedError

    def admit(self, x: Any) -> Any:
        """The thing itself, or a TypeError if it is of another type."""
        return x

    def holds(self, x: Any) -> Any:
        """What a statement assumes of it, and so what a use of the statement must show."""
        return True

    def leaves(self, x: Any) -> Iterator[Any]:
        return leaves(x)

    def cases(self) -> Sequence[Any]:
        """All of them, for a proof by cases."""
        raise NotImplementedError

    def to_core(self, x: Any) -> Any:
        return x

    def from_core(self, x: Any) -> Any:
        return self.admit(x)


def apply(name: str, sort: z3.SortRef, terms: Sequence[Any], made: type) -> Any:
    """An uninterpreted function of these terms."""
    function, array = _declared(name, sort, terms), (z3.Ast * len(terms))(*(x.ast for x in terms))
    return made(z3.Z3_mk_app(sort.ctx.ref(), function.ast, len(terms), array), sort.ctx)


_DECLARED: dict[tuple[Any, ...], z3.FuncDeclRef] = {}


def _declared(name: str, sort: z3.SortRef, terms: Sequence[Any]) -> z3.FuncDeclRef:
    context = sort.ctx.ref()
    key = name, sort.ast.value, *(z3.Z3_get_sort(context, x.ast).value for x in terms)
    if key not in _DECLARED:
        _DECLARED[key] = z3.Function(name, *(x.sort() for x in terms), sort)
    return _DECLARED[key]


class Truths(Kind):
    def draw(self, name: str, *indices: Any) -> Any:
        return Bool(apply(name, z3.BoolSort(), indices, z3.BoolRef))

    def admit(self, x: Any) -> Any:
        if not isinstance(x, bool | Bool):
            raise TypeError(f"{x!r} is not a truth value")
        return x


def leaves(x: Any) -> Iterator[Any]:
    """The terms in an argument, and the labels that give its shape."""
    if isinstance(x, bool):
        yield formula(x)
    elif isinstance(x, int):
        yield whole_number(x)
    elif hasattr(x, "leaves"):
        yield from x.leaves()
    elif isinstance(x, tuple):
        for part in x:
            yield from leaves(part)
    else:
        yield x.term


@cache
def whole_number(x: int) -> z3.ArithRef:
    return z3.IntVal(x)


def kinds_of(function: Callable[..., Any]) -> dict[str, Kind]:
    """By parameter, and under "return" if the result has one."""
    hints = function.__annotations__.items()
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}


_NAMES: dict[str, Any] = {}


class _Named:
    def __init__(self, body: Callable[..., Any]) -> None:
        self.name, self.body, kinds = body.__name__, body, kinds_of(body)
        self.result, self.kinds = kinds.pop("return"), list(kinds.values())
        if _NAMES.setdefault(self.name, body.__module__) != body.__module__:
            raise LookupError(f"two definitions are named {self.name}")

    def admitted(self, arguments: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The arguments, and their leaves."""
        pairs = [(kind, kind.admit(x)) for kind, x in zip(self.kinds, arguments, strict=True)]
        return [x for _, x in pairs], [leaf for kind, x in pairs for leaf in kind.leaves(x)]


class Definition(_Named):
    """As a decorator: the function is equal to its body."""

    def __call__(self, *given: Any) -> Any:
        arguments, found = self.admitted(given)
        shape = " ".join(leaf for leaf in found if isinstance(leaf, str))
        terms = [leaf for leaf in found if not isinstance(leaf, str)]
        key = shape, *(term.ast.value for term in terms)
        uses = current().applications.setdefault(self, {})
        if key not in uses:
            uses[key] = Use(self, arguments, self.result.draw(f"{self.name}<{shape}>", *terms))
        return uses[key].result

    def meaning(self, result: Any, *arguments: Any) -> Any:
        return result == self.result.admit(self.body(*arguments))

    def uses(self) -> list["Use"]:
        return list(current().applications.get(self, {}).values())


class Description(Definition):
    """As a decorator: the function gives a result of which its body, given that result, holds."""

    def __init__(self, body: Callable[..., Any]) -> None:
        body.__annotations__["return"] = body.__annotations__.pop("result")
        super().__init__(body)

    def meaning(self, result: Any, *arguments: Any) -> Any:
        return self.body(result, *arguments)


class Fold(Definition):
    """A function of (arguments, start, stop), which is `empty` for no indices.

    The body takes the value up to index k, then (arguments, start, k), and gives the next.
    """

    def __init__(self, step: Callable[..., Any], empty: Callable[..., Any]) -> None:
        super().__init__(step)
        self.kinds, self.empty = self.kinds[1:], empty

    def meaning(self, result: Any, *arguments: Any) -> Any:
        *fixed, start, stop = arguments
        last = self.body(self(*fixed, start, stop - 1), *fixed, start, stop - 1)
        return result == select(stop <= start, self.empty(*fixed, start), last)


def fold(empty: Callable[..., Any]) -> Callable[[Callable[..., Any]], Fold]:
    return lambda step: Fold(step, empty)


class Use:
    """One application of a defined function."""

    def __init__(self, definition: Definition, arguments: list[Any], result: Any) -> None:
        self.definition, self.arguments, self.result = definition, arguments, result
        self.is_unfolded = False

    def unfold(self) -> None:
        if not self.is_unfolded:
            self.is_unfolded = True
            know(self.definition.meaning(self.result, *self.arguments))


class Row:
    """A function from every integer to an item. Equal leaves mean equal functions."""

    def __init__(self, kind: Kind, at: Callable[[Any], Any], found: list[Any]) -> None:
        self.kind, self._at, self._leaves = kind, at, found

    def __getitem__(self, index: Any) -> Any:
        return self._at(index)

    def leaves(self) -> Iterator[Any]:
        return iter(self._leaves)


class RowMaker(_Named):
    """As a decorator: leaving out the last parameter, an index, gives a `Row`."""

    def __init__(self, body: Callable[..., Any]) -> None:
        super().__init__(body)
        self.kinds.pop()

    def __call__(self, *given: Any) -> Row:
        arguments, found = self.admitted(given)
        found = [f"{self.name}[", *found, "]"]
        return Row(self.result, lambda k: self.result.admit(self.body(*arguments, k)), found)


class Rows(Kind):
    def __init__(self, item: Kind) -> None:
        self.item = item

    def draw(self, name: str, *indices: Any) -> Row:
        found = [f"?{name}", *indices]
        return Row(self.item, lambda k: self.item.draw(name, *indices, *leaves(k)), found)

    def admit(self, x: Any) -> Row:
        if not (isinstance(x, Row) and x.kind is self.item):
            raise TypeError(f"{x!r} is not a row of the right kind")
        return x


defined, described, row = Definition, Description, RowMaker
