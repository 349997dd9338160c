"""Descriptions of a function's result or a loop's state, which can be checked or assumed.

Anything that is not a pattern describes itself, and a tuple describes its fields one by one.
"""

from collections.abc import Callable
from typing import Any

from stdmm_proofs.symbolic.definitions import Kind, leaves
from stdmm_proofs.symbolic.paths import all_of, current, fresh, implies, know
from stdmm_proofs.symbolic.sequences import Items
from stdmm_proofs.symbolic.unbounded import INTEGERS


class Such:
    """A thing of this kind, of which `is_so` holds."""

    def __init__(self, kind: Kind, is_so: Callable[[Any], Any]) -> None:
        self.kind, self.is_so = kind, is_so


class Listing:
    """A sequence of this length, whose item k matches `item(k)`."""

    def __init__(self, length: Any, item: Callable[[Any], Any]) -> None:
        self.length, self.item = length, item

    def sliced(self, start: Any, length: Any) -> "Listing":
        return Listing(length, lambda k: self.item(start + k))


def matches(pattern: Any, actual: Any) -> Any:
    """Whether it matches. This is for a goal: a sequence is compared at one unknown index."""
    if isinstance(pattern, Such):
        try:
            x = pattern.kind.from_core(actual)
        except TypeError:  # It is not of this kind at all.
            return False
        return pattern.kind.holds(x) & pattern.is_so(x)
    if isinstance(pattern, Listing):
        if isinstance(actual, list | tuple) and not actual:
            return pattern.length == 0
        items, k = Items.of(actual), INTEGERS.draw(fresh("index"))
        current().proof.at_index(k)
        at_k = implies((k >= 0) & (k < items.length), matches(pattern.item(k), items.at(k)))
        return (items.length == pattern.length) & at_k
    if isinstance(pattern, tuple):
        return all_of(matches(*pair) for pair in zip(pattern, actual, strict=True))
    return pattern == actual


def assumed(pattern: Any, name: str, guard: Any, *indices: Any) -> Any:
    """Something of which the solver knows only that it matches, wherever the guard is true."""
    if isinstance(pattern, Such):
        x = pattern.kind.draw(name, *indices)
        know(implies(guard, pattern.kind.holds(x) & pattern.is_so(x)))
        return x
    if isinstance(pattern, Listing):

        def at(k: Any) -> Any:
            is_inside = guard & (k >= 0) & (k < pattern.length)
            return assumed(pattern.item(k), name, is_inside, *indices, *leaves(k))

        items = Items(pattern.length, at)
        items.pattern, items.guard = pattern, guard
        return items
    if isinstance(pattern, tuple):
        parts = [assumed(x, f"{name}.{at}", guard, *indices) for at, x in enumerate(pattern)]
        return getattr(type(pattern), "_make", tuple)(parts)
    return pattern
