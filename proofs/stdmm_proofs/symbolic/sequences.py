"""Sequences of unknown length, and the builtins that accept them."""

from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import (
    Maybe,
    any_of,
    attempt,
    current,
    fault,
    fresh,
    present,
    select,
)
from stdmm_proofs.symbolic.unbounded import INTEGERS


class Items:
    """A length, and a function from an index to the item there."""

    pattern: Any = None
    guard: Any = True
    """Where this is true, every item is known to match `pattern`."""

    def __init__(self, length: Any, at: Callable[[Any], Any]) -> None:
        self.length, self.at = length, at

    @classmethod
    def of(cls, items: Any) -> "Items":
        if isinstance(items, Items):
            return items
        if not isinstance(items, list | tuple) or len(items) > 1:
            raise TypeError(f"{items!r} is not a sequence of unknown length, or of one item")
        return Items(len(items), lambda _: items[0])

    def __iter__(self) -> Any:
        raise TypeError("a sequence of unknown length cannot be unrolled")

    __bool__ = __iter__

    def __getitem__(self, index: Any) -> Any:
        """Counting from the end is taken for an error."""
        if not isinstance(index, slice):
            fault((INTEGERS.admit(index) < 0) | (index >= self.length))
            return self.at(index)
        if index.step is not None:
            raise TypeError("a slice with a step is not supported")
        start = 0 if index.start is None else index.start
        stop = self.length if index.stop is None else index.stop
        fault((start < 0) | (stop < 0))
        part = Items(maximum(minimum(stop, self.length) - start, 0), lambda k: self.at(start + k))
        if self.pattern is not None:
            part.pattern, part.guard = self.pattern.sliced(start, part.length), self.guard
        return part

    def __add__(self, items: Any) -> "Items":
        more, end = Items.of(items), self.length
        return Items(end + more.length, lambda k: select(k < end, self.at(k), more.at(k - end)))


class Range(Items):
    """`range`, where a step that is not positive is taken for an error."""

    def __init__(self, *ends: Any) -> None:
        start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]
        start, stop, step = (INTEGERS.admit(present(x)) for x in (start, stop, step))
        self.start, self.stop, self.step = start, stop, step
        fault(step <= 0)
        super().__init__(maximum(-((start - stop) // step), 0), lambda k: start + k * step)


def _as_now(function: Any) -> Any:
    """The function, with its free variables fixed, since items are computed only when read."""
    if not getattr(function, "__closure__", None):
        return function
    cells = tuple(CellType(cell.cell_contents) for cell in function.__closure__)
    return FunctionType(function.__code__, function.__globals__, closure=cells)


def _each(function: Callable[[Any], Any], items: Any) -> Any:
    if not isinstance(items, Items):
        return [function(item) for item in items]
    fixed, k = _as_now(function), INTEGERS.draw(fresh("index"))
    _, raises = attempt(lambda: fixed(items.at(k)))
    attempt(lambda: current().proof.at_index(k))
    if raises is True:
        fault(items.length > 0)
        return []
    fault((k >= 0) & (k < items.length) & raises)
    return Items(items.length, lambda k: attempt(lambda: fixed(items.at(k)))[0])


def _zip(*columns: Any, strict: bool = False) -> Any:
    if not any(isinstance(column, Items) for column in columns):
        return zip(*columns, strict=strict)
    columns = tuple(map(Items.of, columns))
    fault(strict and any_of(column.length != columns[0].length for column in columns))
    length = minimum([column.length for column in columns])
    return Items(length, lambda k: tuple(column.at(k) for column in columns))


def _loop(name: str, items: Any, body: Any, state: tuple[Any, ...], first: int = 0) -> Any:
    if isinstance(items, Items):
        return current().proof.loop(name, items, body, state, first)
    for item in list(items)[first:]:
        state = body(item, *state)
    return state


def _fold(name: str, step: Callable[[Any, Any], Any], start: Any) -> Callable[[Any], Any]:
    return lambda items: _loop(name, items, lambda x, state: (step(state, x),), (start,))[0]


def _extreme(pick: Callable[..., Any]) -> Callable[..., Any]:
    def extreme(*given: Any) -> Any:
        if len(given) > 1 or not isinstance(given[0], Items):
            return pick(*given)
        return _loop("extreme", given[0], lambda x, best: (pick(best, x),), (given[0][0],), 1)[0]

    return extreme


def _is_instance(x: Any, class_: Any) -> Any:
    return x.is_instance(class_) if hasattr(x, "is_instance") else isinstance(x, class_)


BUILTINS: dict[str, Any] = {
    "__each__": _each,
    "__loop__": _loop,
    "__any_turn__": lambda name, state: current().proof.any_turn(name, state),
    "__next_turn__": lambda name, before, after: current().proof.next_turn(name, before, after),
    "__is_none__": lambda x: x.absent if isinstance(x, Maybe) else x is None,
    "__repeat__": lambda item, count: Items(maximum(count, 0), lambda _: item),
    "range": Range,
    "zip": _zip,
    "map": lambda function, *columns: _each(lambda row: function(*row), _zip(*columns)),
    "len": lambda items: items.length if isinstance(items, Items) else len(items),
    "list": lambda items: items if isinstance(items, Items) else list(items),
    "isinstance": _is_instance,
    "sum": _fold("sum", lambda total, x: total + x, 0),
    "any": _fold("any", lambda found, x: found | x, False),
    "all": _fold("any", lambda held, x: held & x, True),
    "max": _extreme(maximum),
    "min": _extreme(minimum),
}
