"""Auditing one causal product as a black box."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.arrays.reading import read
from stdmm.core.formats import FLOATING_RESULTS
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm_conformance.studies.leak.findings import Audit, Pair, ProbeResult
from stdmm_conformance.studies.leak.probes import PROBES, TENSOR_SCALES, Probe

Target = Callable[..., Any]

_DEFAULTS = {"format": "mxfp4", "arithmetic": "exact", "offset": 0}

# 4-bit quantization costs about 0.2. A constant result would pass every other check.
_MAX_RELATIVE_ERROR = 0.7


class _Unchecked(Exception):
    """The target gave no usable answer."""


class _Subject:
    """A target, with the data and the options of its audit."""

    def __init__(self, target: Target, p: Array, v: Array, options: dict[str, Any]) -> None:
        self.target, self.p, self.v, self.options = target, p, v, options
        self.whole = self.call(p, v)

    def call(self, p: Array, v: Array, offset: int = 0) -> Encoded:
        """The result. Everything is copied, as a target may write to its inputs or reuse output."""
        options = {
            name: value
            for name, value in (self.options | {"offset": offset}).items()
            if value != _DEFAULTS.get(name)
        }
        try:
            with np.errstate(all="ignore"):
                result = np.array(np.asarray(self.target(p.copy(), v.copy(), **options)))
        except (Exception, SystemExit) as error:
            outcome = "unsupported:" if isinstance(error, NotImplementedError) else "it raised"
            raise _Unchecked(f"{outcome} {error!r:.200}") from None
        if result.shape != (expected := (len(p), v.shape[1])):
            raise _Unchecked(f"it returned the shape {result.shape}, and not {expected}")
        return _floating(result)

    def changed_rows(self, result: Encoded, rows: slice) -> list[int]:
        """Which rows of a result differ in any bit from these rows of the whole product."""
        if result.format != self.whole.format:
            raise _Unchecked(f"it returned {self.whole.format.name}, then {result.format.name}")
        before = self.whole.codes[rows]
        return np.flatnonzero((result.codes[: len(before)] != before).any(axis=1)).tolist()

    def require_repeatable(self) -> None:
        """Stop unless the target repeats its bits, or a change in a row would show no cause."""
        if self.changed_rows(self.call(self.p, self.v), slice(None)):
            raise _Unchecked("it is not deterministic: the same inputs gave different bits")

    def require_product(self) -> None:
        """The result has to resemble P·V."""
        true = self.p.astype(np.float64) @ self.v.astype(np.float64)
        with np.errstate(all="ignore"):
            error = np.linalg.norm(self.whole.binary64() - true) / np.linalg.norm(true)
        if not error <= _MAX_RELATIVE_ERROR:
            raise _Unchecked(
                f"its result is not the product P·V: the relative error is {error:.2g}"
            )

    def leaks(self, probe: Probe) -> Iterator[Pair]:
        """Change each token in turn, and look at the rows before it."""
        before = self.whole.binary64()
        for token in range(1, len(self.v)):
            result = self.call(*probe.perturbed(self.p, self.v, token))
            after = result.binary64()
            for row in self.changed_rows(result, slice(token)):
                yield Pair(row, token, _relative_change(before[row], after[row]))

    def differing_rows(self) -> list[int]:
        """Compute each row as a decoder does, from the tokens so far."""
        return [
            i
            for i in range(len(self.v))
            if self.changed_rows(
                self.call(self.p[i : i + 1, : i + 1], self.v[: i + 1], i), slice(i, i + 1)
            )
        ]


def _floating(result: Array) -> Encoded:
    try:
        encoded = read(result, "result")
        if result.dtype.kind not in "iu" and encoded.format in FLOATING_RESULTS:
            return encoded
    except ValueError:
        pass
    raise _Unchecked(f"it returned the dtype {result.dtype}, and not a floating result format")


def _relative_change(before: Array, after: Array) -> float | None:
    with np.errstate(all="ignore"):
        change = np.abs(after - before).max() / (np.abs(before).max() or 1.0)
    return float(f"{change:.3g}") if np.isfinite(change) else None


@contextmanager
def _noting_problems(audit: Audit, part: str) -> Iterator[None]:
    try:
        yield
    except _Unchecked as problem:
        audit.problems.append(f"{part}: {problem}")


def audit_target(
    name: str, target: Target, p: Array, v: Array, scaled: ScaledFormat, arithmetic: str
) -> Audit:
    """Run every probe, and compare the whole product with its rows computed token by token."""
    audit = Audit(name, scaled.name, scaled.block)
    options: dict[str, Any] = {"format": scaled.name, "arithmetic": arithmetic}
    if scaled == NVFP4:
        options["tensor_scales"] = TENSOR_SCALES
    with _noting_problems(audit, "whole product"):
        subject = _Subject(target, p, v, options)
        subject.require_product()
        subject.require_repeatable()
        results, rows = [], None
        for probe in PROBES:
            results.append(found := ProbeResult(probe.place, probe.finite, []))
            with _noting_problems(audit, found.name):
                found.pairs.extend(subject.leaks(probe))
            subject.require_repeatable()
        with _noting_problems(audit, "token by token"):
            rows = subject.differing_rows()
        subject.require_repeatable()
        audit.probes, audit.differing_rows = results, rows
    return audit
