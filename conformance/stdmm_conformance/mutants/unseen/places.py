"""Faults whose witnesses can be built for each of their formats and profiles."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stdmm.core.blocked import block_length
from stdmm.core.formats import BINARY64, INT32
from stdmm.core.operation import is_integer_pair
from stdmm_conformance.generators.pairs import Pair, named
from stdmm_conformance.mutants.blind.witnesses import (
    Terms,
    conversion,
    pairs_in,
    quantization,
    tensor,
)
from stdmm_conformance.mutants.models.base import Faults, Model
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, BLOCKED, BOTH, EXACT, LIBRARY
from stdmm_conformance.operations.question import Question, Tensor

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
        a, b = pairs_in(terms)
        return self.product([a] * shape[0], [[x] * shape[1] for x in b], **rest)

    def conversion(self, x: float | Tensor, **rest: Any) -> Question:
        """Into this format. A number is given in binary64."""
        return conversion(x, self.name, **rest)()

    def quantization(self, x: Any, **rest: Any) -> Question:
        """Into this scaled format. Numbers are given in binary32."""
        return quantization(x, self.name, **rest)()

    def attention(
        self, terms: Terms, formats: tuple[str, str] = ("binary32", "binary32"), **rest: Any
    ) -> Question:
        """One row of a causal product, by default the last, from its weights and values."""
        p, v = pairs_in(terms)
        inputs = {"p": tensor(p, formats[0]), "v": tensor([[x] for x in v], formats[1])}
        for name in ("p_tensor_scale", "v_tensor_scale") if self.name == "nvfp4" else ():
            inputs[name] = tensor(rest.pop(name, 1))
        usual = {"scaled": self.name, "scale_rule": "floor", "out_format": "binary32"}
        last = {"profile": self.profile, "offset": len(p) - 1}
        return Question("causal_matmul", usual | last | rest, inputs)

    def evaluation(self, operation: str, **numbers: Any) -> Question:
        """A function or a row operation, with all but eps in this format."""
        inputs = {k: tensor(x, "binary32" if k == "eps" else self.name) for k, x in numbers.items()}
        return Question(operation, {"out_format": self.name}, inputs)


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


def stochastic(*random: int, width: int = 8) -> dict[str, Any]:
    """The keywords of a witness that rounds with these random words."""
    words = Tensor(np.array([random], np.uint64), BINARY64)
    return {"rounding": "stochastic", "random_width": width, "random": words}


in_blocked = partial(fault, profiles=BLOCKED)
in_exact = partial(fault, profiles=EXACT, scope=LIBRARY)
in_conversion = partial(fault, model=Converter, profiles=(None,), scope=ANY)
in_quantization = partial(in_conversion, model=Quantizer)
in_causal = partial(fault, model=Causal, scope=ANY)
in_function = partial(fault, model=Function, profiles=(None,), scope=LIBRARY)
in_row = partial(in_function, model=RowOperation)
