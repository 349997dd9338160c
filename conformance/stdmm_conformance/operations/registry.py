"""The record that describes an operation, and the registry of all of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stdmm import InputError
from stdmm.core.formats import Format

if TYPE_CHECKING:
    from stdmm_conformance.operations.question import Kind, Question
    from stdmm_conformance.operations.splitmix import Stream

Axes = tuple[str, str]
"""What a matrix's rows and columns run along.

"M" and "N" are the result's rows and columns, which do not depend on each other. "K" is reduced,
and may be shortened. "K/NAME" counts K in blocks of the format that the attribute NAME gives.
"1" has one entry, and any other letter is an axis that stays whole.
"""
SCALAR = ("1", "1")

Call = tuple[list[Any], dict[str, Any]]
Size = tuple[int, int, int]
"""M, N and K."""


@dataclass(frozen=True)
class Input:
    """A tensor that an operation reads. An optional one may have 1 for M or N, and broadcast."""

    description: str
    axes: Axes
    operand: bool = False
    """An operand is always given, and claims name its format."""
    needed_with: str | None = None
    """An attribute or input that is given if and only if this one is."""
    only_with: str | None = None
    """An attribute without which this one has no meaning."""
    option: str | None = None
    """What a claim must list among its options to cover a question with this input."""
    is_raw: bool = False
    """Whether its codes are unsigned integers, so that its format gives only their width."""


@dataclass(frozen=True)
class Attribute:
    """A setting of an operation."""

    description: str
    values: Mapping[str, Any]
    """The JSON Schema of its value."""
    required: bool = True
    is_option: bool = False
    """Whether a claim must list it among its options to cover a question that sets it."""


@dataclass(frozen=True)
class Output:
    """A tensor that an operation gives."""

    description: str
    axes: Axes
    format: Callable[["Question"], Format | None]
    """None where a question has no such output."""
    required: bool = True


@dataclass(frozen=True)
class Operation:
    """All that the suite, its files and its runner need to know of one operation."""

    name: str
    since: str
    """The version of the standard that brought it."""
    number: int
    """What stands for it in memory images. It never changes."""
    inputs: Mapping[str, Input]
    attributes: Mapping[str, Attribute]
    outputs: Mapping[str, Output]
    function: Callable[..., Any]
    """Our own, which takes `engine=`. It returns one output, or an object that has each."""
    call: Callable[["Question"], Call]
    """Fresh arguments for that function or a user's, without those at their default."""
    draw: Callable[["Stream", "Kind", Size, str], "Question"]
    """A random question of a kind, a size and one of `hostile.STYLES`."""
    requirements: Mapping[str | None, str]
    """By profile, the requirement that a random question tests."""
    restrict: Callable[["Question", slice, slice], Mapping[str, Any]] = lambda *_: {}
    """The attributes that change when only these rows and columns of the result are asked for."""
    device_attributes: tuple[str, ...] = ()
    """Those that only a device takes. `identify` asks with them, and no vector has them."""
    soak_lines: int = 6
    """The most rows or columns that a soak case has."""
    listed_by_operands: bool = False
    """Whether a report's rows go by the operands' formats, and not by the result's."""
    family: str | None = None
    """The name of several operations of one form, which share classes and planted faults."""

    @property
    def kin(self) -> str:
        """What a class or a planted fault calls it: its family, or else its own name."""
        return self.family or self.name


OPERATIONS: dict[str, Operation] = {}
"""By name, in the order of their numbers."""


def register(operation: Operation) -> None:
    """Add an operation, whose name and number have to be new."""
    for other in OPERATIONS.values():
        if operation.name == other.name or operation.number == other.number:
            raise ValueError(f"{operation.name} has the name or the number of {other.name}")
    ordered = sorted([*OPERATIONS.values(), operation], key=lambda each: each.number)
    OPERATIONS.clear()
    OPERATIONS.update((each.name, each) for each in ordered)


def operation_named(name: str) -> Operation:
    """The record with this name. No other stands in for an unknown one."""
    if name not in OPERATIONS:
        raise InputError(
            f"{name!r:.60} is no operation: choose from {', '.join(OPERATIONS)}, or upgrade stdmm"
        )
    return OPERATIONS[name]
