"""The steps of a model, as data."""

from typing import NamedTuple

from stdmm.core.values import Value

MEANINGS = {
    "addend": "c as the block reads it",
    "products": "the products",
    "special": "an infinity or a NaN decides the block",
    "group cut": "a group's products, cut",
    "group sum": "the group's sum",
    "merge cut": "the groups' sums, cut",
    "merge sum": "the sum of the groups",
    "cut": "the terms, cut",
    "addend cut": "c, cut",
    "sum": "the exact sum of the terms and c",
    "sum cut": "the sum, cut",
    "sticky": "the sum, with a sticky bit for what the cuts lost",
    "round": "the block's result",
    "add": "two chains' results, added and rounded",
    "add addend": "c, added last and rounded",
    "narrow": "the result, rounded into the accumulator's own range",
    "accumulator": "the accumulator after the instruction",
}


class Step(NamedTuple):
    """What one step gave. `name` is a key of `MEANINGS`, and the same in every model."""

    name: str
    indices: tuple[int, ...]
    """The k behind it, in the order of use. Those from K on are padding."""
    values: tuple[Value, ...]
    """Exact. A NaN that is an accumulator holds its code as its significand."""
    unit: int | None = None
    """For a cut: the values are multiples of 2 to this power."""
    mode: str | None = None
    """For a cut or a rounding: its direction."""


Log = list[Step] | None
