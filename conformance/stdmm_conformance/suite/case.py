"""A question with its one right answer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from stdmm.arrays.codes import Array
from stdmm_conformance.operations.question import Answer, Question


@dataclass(frozen=True)
class Case:
    """`id` is FAMILY/NAME, and `fault` is the mistake that the case is there to catch."""

    id: str
    requirements: tuple[str, ...]
    fault: str
    question: Question
    expected: Mapping[str, Array]
    smoke: bool = False


class LazyAnswer(Mapping[str, Array]):
    """An answer that is computed when it is first read."""

    def __init__(self, compute: Callable[[], Answer]) -> None:
        self._compute = compute

    @cached_property
    def _codes(self) -> Answer:
        return self._compute()

    def __getitem__(self, name: str) -> Array:
        return self._codes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._codes)

    def __len__(self) -> int:
        return len(self._codes)
