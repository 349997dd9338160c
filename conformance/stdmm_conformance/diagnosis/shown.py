"""Which requirements a failure shows to be broken. A case tests several, and may fail for one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded, to_float
from stdmm.core.encoding import largest
from stdmm.core.formats import Format
from stdmm_conformance.operations.question import Question
from stdmm_conformance.running.runner import Outcome

# The requirement on the sign of a zero result, where an operation has one of its own.
_ZERO_SIGN = {"matmul": "SPC-ZERO", "causal_matmul": "SPC-ZERO", "convert": "CVT-ZERO"}
_ZERO_SIGN |= {"functions": "FN-ZERO", "rows": "ROW-ZERO"}


def _is_subnormal(values: Array, format: Format) -> Array:
    tiny = (values != 0) & (np.abs(values) < 2.0**format.emin)
    return np.asarray(tiny & (not format.twos_complement))


@dataclass
class _Wrong:
    """The wrong elements of one output, as values."""

    question: Question
    format: Format
    right: Array
    got: Array
    source: Array | None
    """What each was converted from. None for any other operation."""

    @cached_property
    def nan(self) -> Array:
        return np.isnan(self.right) | np.isnan(self.got)

    @cached_property
    def beyond(self) -> Array:
        """Those in which the end of the range has a part."""
        low, high = (to_float(largest(self.format, negative)) for negative in (True, False))
        if self.source is not None:
            return np.asarray((self.source < low) | (self.source > high))
        ends = [(x >= high) | ((x <= low) & (low < 0)) for x in (self.right, self.got)]
        return np.asarray(ends[0] | ends[1] | (self.nan & (not self.format.has_infinity)))

    @cached_property
    def rounded(self) -> Any:
        """Those that are a rounding of their source, within the range."""
        if self.source is None:
            return ~self.nan
        return np.isfinite(self.source) & ~self.beyond & (self.source != self.right)

    @property
    def subnormal(self) -> Any:
        """Those that are subnormal, or all if an input is: a sum does not say which term failed."""
        records = self.question.record.inputs
        inputs = (x for name, x in self.question.inputs.items() if not records[name].is_raw)
        return _is_subnormal(self.right, self.format) | any(
            _is_subnormal(x.binary64(), x.format).any() for x in inputs
        )

    @property
    def saturates(self) -> bool:
        return bool(self.question.attributes.get("saturate")) or self.format.nan_code is None


# Where a wrong value can be a breach of each requirement. Any can be of one that is not listed.
_CAN_SHOW: dict[str, Callable[[_Wrong], Any]] = {
    "SPC-CANONICAL": lambda x: False,
    "SPC-ZERO": lambda x: False,
    "CVT-ZERO": lambda x: False,
    "FN-ZERO": lambda x: False,
    "ROW-ZERO": lambda x: False,
    "FN-NAN": lambda x: x.nan,
    "SPC-NAN": lambda x: x.nan,
    "SPC-INFINITY": lambda x: np.isinf(x.right) | np.isinf(x.got),
    "FMT-SUBNORMAL": lambda x: x.subnormal,
    "RND-MODE": lambda x: x.rounded,
    "RND-STOCHASTIC": lambda x: x.rounded,
    "RND-OVERFLOW": lambda x: x.beyond & (not x.saturates),
    "RND-SATURATE": lambda x: x.beyond,
    "CVT-FINITE": lambda x: x.beyond,
    "CVT-VALUE": lambda x: ~x.beyond,
}


def _breaches(outcome: Outcome, name: str, format: Format) -> Iterator[str]:
    assert outcome.answer is not None
    case, question = outcome.case, outcome.case.question
    wrong = case.expected[name] != outcome.answer[name]
    right, got = (
        Encoded(x[name][wrong], format).binary64() for x in (case.expected, outcome.answer)
    )
    nans, zeros = np.isnan(right) & np.isnan(got), right == got
    if nans.any():
        yield "SPC-CANONICAL"
    valued = ~nans
    if zeros.any() and question.record.kin in _ZERO_SIGN:
        yield _ZERO_SIGN[question.record.kin]
        valued &= ~zeros
    if not valued.any():
        return
    is_conversion = question.operation == "convert"
    source = question.inputs["x"].binary64()[wrong][valued] if is_conversion else None
    values = _Wrong(question, format, right[valued], got[valued], source)
    shown = [x for x in case.requirements if x not in _CAN_SHOW or np.any(_CAN_SHOW[x](values))]
    yield from shown or [question.record.requirements[question.profile]]


def shown_requirements(outcome: Outcome) -> tuple[str, ...]:
    """Those that its wrong elements bear on. With no answer at all, they are the case's own."""
    if outcome.comparison is None:
        return outcome.case.requirements
    outputs = outcome.case.question.outputs().items()
    return tuple(dict.fromkeys(x for name, (f, _) in outputs for x in _breaches(outcome, name, f)))
