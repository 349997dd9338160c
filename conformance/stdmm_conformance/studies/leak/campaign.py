"""Which audits a run makes, and what their outcome means."""

from collections.abc import Iterator, Sequence
from typing import Any

import stdmm
from stdmm.arrays.arguments import choice
from stdmm.arrays.codes import Array
from stdmm.core.operation import PROFILES
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm.ops.quantization import quantizable_format
from stdmm_conformance.studies.leak.audit import Target, audit_target
from stdmm_conformance.studies.leak.findings import CAUSAL, UNCHECKED, Audit, Report
from stdmm_conformance.studies.leak.plain import plain_causal_matmul
from stdmm_conformance.studies.leak.probes import attention_data

FORMATS = ("mxfp4", "mxfp8-e4m3", "nvfp4")

# With fewer tokens, too few pairs would lie beyond the first block.
MIN_TOKENS, MAX_TOKENS = 40, 256

STANDARD, PLAIN, DYNAMIC = "standard", "plain", "plain-dynamic"


def _with_scales_from_data(p: Array, v: Array, **options: Any) -> Array:
    options.pop("tensor_scales", None)
    return plain_causal_matmul(p, v, **options)


_BUILT_IN: dict[str, Target] = {
    STANDARD: stdmm.causal_matmul,
    PLAIN: plain_causal_matmul,
    DYNAMIC: _with_scales_from_data,
}


def _load(name: str) -> Target:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if not name.startswith("py:"):
        raise stdmm.InputError(
            f"unknown target {name!r}: choose from {', '.join(_BUILT_IN)}, py:MODULE:FUNCTION"
        )
    from stdmm_conformance.targets.python import load_function

    return load_function(name.removeprefix("py:"))


def _default_targets(scaled: ScaledFormat) -> list[str]:
    return [STANDARD, PLAIN, DYNAMIC] if scaled == NVFP4 else [STANDARD, PLAIN]


def run_audits(
    targets: Sequence[str], formats: Sequence[str], arithmetic: str, tokens: int, seed: int
) -> Iterator[Audit]:
    """Audit each target in each format. With no targets, the standard's and the plain method."""
    if not MIN_TOKENS <= tokens <= MAX_TOKENS:
        raise stdmm.InputError(f"--tokens is {tokens}: give from {MIN_TOKENS} to {MAX_TOKENS}")
    profile = choice(arithmetic, PROFILES, "--arithmetic")
    chosen = dict.fromkeys(quantizable_format(name, "floor")[0] for name in formats or FORMATS)
    functions = _BUILT_IN | {name: _load(name) for name in targets}
    p, v = attention_data(tokens, seed)
    for scaled in chosen:
        for name in dict.fromkeys(targets) or _default_targets(scaled):
            yield audit_target(name, functions[name], p, v, scaled, profile)


def _as_expected(audit: Audit) -> bool:
    """Fixed scales and finite data keep the plain method's leaks inside the diagonal blocks."""
    if audit.target == STANDARD:
        return audit.verdict == CAUSAL
    inside, beyond = audit.counts(finite=True)
    return (
        inside > 0
        and (beyond > 0) == (audit.target == DYNAMIC)
        and audit.counts(finite=False)[1] > 0
    )


def conclusion(report: Report) -> tuple[int, str]:
    """The exit status, and a sentence that gives its reason."""
    faulty = [audit for audit in report.audits if audit.verdict not in (CAUSAL, UNCHECKED)]
    if faulty and not report.demonstration:
        return 1, f"FAIL: {len(faulty)} of {len(report.audits)} audits found it not causal."
    if any(audit.problems or audit.verdict == UNCHECKED for audit in report.audits):
        return 2, "NOT CHECKED: mend the target, or name the formats that it has with --format."
    if not report.demonstration:
        return 0, "PASS: no leak was found, and every row has the same bits token by token."
    if odd := [f"{a.target} in {a.format}" for a in report.audits if not _as_expected(a)]:
        return 1, f"FAIL: the outcome is not the expected one for {', '.join(odd)}."
    return 0, "As expected: the plain method leaks, and the standard's causal product does not."
