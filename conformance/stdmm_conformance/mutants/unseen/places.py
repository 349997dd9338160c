"""Faults whose witnesses can be built for each of their formats and profiles."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stdmm.core.blocked import block_length
from stdmm.core.encoding import decode
from stdmm.core.formats import INT32
from stdmm.core.operation import is_integer_pair
from stdmm.core.values import FINITE, Value
from stdmm_conformance.generators.pairs import Pair, named
from stdmm_conformance.mutants.blind.witnesses import Terms, tensor
from stdmm_conformance.mutants.models.base import Faults, Model
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import BLOCKED, BOTH
from stdmm_conformance.operations.question import Question

wrong = Faults(Product)
"""The faults of every module in this package."""
_INPUTS = ("alpha", "beta", "bias", "a_tensor_scale")


@dataclass(frozen=True)
class Place:
    """A pair of formats and a profile, in which questions are written as numbers."""

    pair: Pair
    profile: str | None

    @property
    def name(self) -> str:
        """The name of A's format, or of the one converted or quantized into."""
        return (self.pair.scaled[0] or self.pair.formats[0]).name

    @property
    def length(self) -> int:
        """L."""
        return block_length(*self.pair.formats)

    @property
    def edge(self) -> float:
        """The power of two at which the accumulator's step grows from 1 to 2."""
        return 2.0**self.pair.accumulator.precision

    def product(self, a: Any, b: Any, scales: Any = (1, 1), **rest: Any) -> Question:
        """Two matrices. Each side's scales, where it has them, are broadcast."""
        wide = (INT32 if is_integer_pair(*self.pair.formats) else self.pair.accumulator).name
        inputs = {name: tensor(rest.pop(name)) for name in _INPUTS if name in rest}
        if "c" in rest:
            inputs["c"] = tensor(rest.pop("c"), wide)
        for n, side in enumerate("ab"):
            inputs[side] = tensor((a, b)[n], self.pair.formats[n].name)
            if scaled := self.pair.scaled[n]:
                shape = list(inputs[side].codes.shape)
                shape[1 - n], rest[f"{side}_scaled"] = scaled.scale_count(shape[1 - n]), scaled.name
                spread = np.broadcast_to(scales[n], shape)
                inputs[f"{side}_scales"] = tensor(spread, scaled.scale.name)
        usual = {"profile": self.profile, "out_format": wide, "rounding": "rne", "saturate": False}
        return Question("matmul", usual | rest, inputs)

    def dot(self, terms: Terms, shape: tuple[int, int] = (1, 1), **rest: Any) -> Question:
        """A row by a column, as their pairs of elements, repeated to fill D's shape."""
        placed = terms if isinstance(terms, Mapping) else dict(enumerate(terms))
        a, b = zip(*(placed.get(k, (0, 0)) for k in range(max(placed) + 1)), strict=True)
        return self.product([a] * shape[0], [[x] * shape[1] for x in b], **rest)


def fault(
    name: str,
    sentence: str,
    requirement: str,
    formats: str,
    *,
    when: Callable[[Any], object],
    witness: Callable[[Place], Question],
    model: type[Model] = Product,
    profiles: tuple[str | None, ...] = BOTH,
    **changes: Any,
) -> None:
    """Declare a fault that answers only `when` its path can be taken.

    Its witness is for its first place, unless it is given another as `at`.
    """

    def answer(job: Model) -> Any:
        return model.answer(job) if job.setting("profile") in profiles and when(job) else None

    pairs = named(formats)
    wrong(
        f"unseen-{name}",
        sentence,
        requirement,
        model=model,
        formats=pairs,
        profiles=profiles,
        answer=answer,
        witness=lambda at=Place(pairs[0], profiles[0]): witness(at),
        **changes,
    )


in_blocked = partial(fault, profiles=BLOCKED)


def is_floating(job: Product) -> bool:
    """Whether the profile, and not clause 9, gives the sum."""
    return not is_integer_pair(*job.formats)


def distinct_values(job: Product, sides: str = "ab") -> Iterator[Value]:
    """The values that occur in the operands."""
    for given in (job.inputs[side] for side in sides):
        yield from (decode(code, given.format) for code in np.unique(given.codes).tolist())


def has_special(job: Product) -> bool:
    """Whether an operand holds a NaN or an infinity."""
    return any(x.kind != FINITE for x in distinct_values(job))
