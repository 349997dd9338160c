"""The model of functions and row operations, and a way to plant a fault in a formula."""

from collections.abc import Callable
from typing import Any

import numpy as np

import stdmm
from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY64, Format
from stdmm.core.functions import function
from stdmm.core.rows import row_operation
from stdmm_conformance.mutants.models.base import Model
from stdmm_conformance.operations import formulas
from stdmm_conformance.operations.question import Answer


class Evaluation(Model):
    """One function or row operation on whole tensors."""

    only: tuple[str, ...] = ()
    """The operations that have the fault, if not all do."""

    def values(self, dtype: Any = np.float64) -> dict[str, Array]:
        """Each input, as NumPy numbers."""
        return {name: x.binary64().astype(dtype) for name, x in self.inputs.items()}

    def codes(self, format: Format) -> Array:
        """The true values, rounded once into any format."""
        raise NotImplementedError

    def formula(self, **changes: Any) -> Array:
        """The usual formula on these inputs, which are binary64 unless they are replaced."""
        raise NotImplementedError

    def standard(self) -> Array:
        """The right codes."""
        return self.right["d"] if self.right else self.codes(self.outputs["d"][0])

    def narrowed(self, values: Array, rounding: str = "rne") -> Array:
        """The codes of these numbers in the result's format."""
        format = self.outputs["d"][0]
        typed = stdmm.convert(values.astype(np.float64), format.name, rounding=rounding)
        return typed.view(code_dtype(format))

    def through(self, format: Format = BINARY64, rounding: str = "rne") -> Array:
        """The best that evaluation in this format can do, rounded again."""
        return self.narrowed(Encoded(self.codes(format), format).binary64(), rounding)

    def instead(self, faulty: Array) -> Array:
        """The right codes, but where these numbers round otherwise than the usual formula does.

        So the fault is caught for what it changes, and not for the errors of binary64.
        """
        codes = self.narrowed(faulty)
        return np.where(codes == self.narrowed(self.formula()), self.standard(), codes)

    def where(self, is_taken: Any, faulty: Any) -> Array:
        """These numbers where the faulty path is taken, and the right codes elsewhere."""
        numbers = np.broadcast_to(faulty, self.outputs["d"][1])
        return np.where(is_taken, self.narrowed(numbers), self.standard())

    def in_binary32(self) -> Array:
        """The usual formula with every step in binary32, but for its zeros, overflows and NaNs."""
        single = self.formula(**self.values(np.float32))
        return np.where(np.isfinite(single) & (single != 0), self.narrowed(single), self.standard())

    def result(self) -> Array:
        """The codes of `d`."""
        return self.standard()

    def answer(self) -> Answer | None:
        if self.only and self.question.operation not in self.only:
            return None
        with np.errstate(all="ignore"):
            return {"d": self.result()}


class Function(Evaluation):
    """Clause 15."""

    operation = "functions"

    def codes(self, format: Format) -> Array:
        tensors = [self.inputs[name] for name in self.question.record.inputs]
        operands = ([decode(code, x.format) for code in x.codes.ravel().tolist()] for x in tensors)
        found = [function(self.question.operation, x, format) for x in zip(*operands, strict=True)]
        return np.array(found, code_dtype(format)).reshape(self.outputs["d"][1])

    def formula(self, **changes: Any) -> Array:
        operands = self.values() | changes
        return formulas.function(self.question.operation, *(operands[x] for x in sorted(operands)))


class RowOperation(Evaluation):
    """Clause 16."""

    operation = "rows"

    def codes(self, format: Format) -> Array:
        rows = {
            name: [[decode(code, x.format) for code in row] for row in x.codes.tolist()]
            for name, x in self.inputs.items()
        }
        others: dict[str, Any] = {x: rows[x][0] for x in rows.keys() & {"weight", "bias"}}
        others |= {"eps": rows["eps"][0][0]} if "eps" in rows else {}
        found = [row_operation(self.question.operation, x, format, **others) for x in rows["x"]]
        return np.array(found, code_dtype(format)).reshape(self.outputs["d"][1])

    def narrowed(self, values: Array, rounding: str = "rne") -> Array:
        codes, format = super().narrowed(values, rounding), self.outputs["d"][0]
        return codes * ((codes != format.sign_mask) | (not format.has_negative_zero))

    def formula(self, **changes: Any) -> Array:
        given: dict[str, Any] = {**self.values(), **changes}
        return formulas.row(self.question.operation, **given)


def limited(model: type[Evaluation], *operations: str) -> type[Evaluation]:
    """The model, for a fault that only these operations have."""
    return type(model.__name__, (model,), {"only": operations})


def computing(formula: Callable[..., Any]) -> Callable[[Evaluation], Array]:
    """A `result` step that takes another formula of the inputs, in binary64."""
    return lambda job: job.instead(formula(**job.values()))


def flushed(job: Evaluation, values: Array) -> Array:
    """With zeros for those that are subnormal in the format of x."""
    return np.where(np.abs(values) < 2.0 ** job.inputs["x"].format.emin, values * 0, values)


def single(values: Any) -> Array:
    """The nearest binary32 values, as binary64."""
    return np.asarray(values).astype(np.float32).astype(np.float64)
