"""Each kind of failure in a run: a minimal case, its likely cause, and how to see it again."""

import shlex
from dataclasses import dataclass

from stdmm_conformance.diagnosis.causes import likely_cause
from stdmm_conformance.diagnosis.shown import shown_requirements
from stdmm_conformance.diagnosis.shrinking import shrink
from stdmm_conformance.running.aimed import FAMILY
from stdmm_conformance.running.disclosure import held_to
from stdmm_conformance.running.judge import NAN_BITS, VALUE, ZERO_SIGN
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import FAILED, Outcome
from stdmm_conformance.running.tally import NO_ANSWER, failure_kind
from stdmm_conformance.running.verdict import Verdict
from stdmm_conformance.targets.base import Target

_NOT_THE_MODEL = "The device departs from its model. `stdmm identify` may find a better one."
_TITLES = {
    VALUE: "Wrong values",
    NAN_BITS: "Wrong NaN bits",
    ZERO_SIGN: "Wrong signs of zero",
    NO_ANSWER: "No usable answer",
}


@dataclass(frozen=True)
class Finding:
    """`minimal` is `first` itself where the target could not be asked again."""

    title: str
    count: int
    first: Outcome
    minimal: Outcome
    cause: str
    command: str

    @property
    def requirements(self) -> tuple[str, ...]:
        """Those that the first failure shows to be broken."""
        return shown_requirements(self.first)


def _command(run: Run, id: str, is_of_model: bool) -> str:
    """The command that asks this case again. It repeats the claim only where that matters."""
    kind, _, form = run.target.partition(":")
    words = (
        ["export", "one-case", "--form", form]
        if kind == "offline"
        else ["run", "--target", run.target]
    )
    words += ["--suite", run.suite.source] if run.suite.source else []
    if is_of_model or run.selection.level == "soak" or id.startswith(FAMILY):
        words += run.claim.options
    return shlex.join(["stdmm", *words, *run.options, "--case", id])


def findings(
    run: Run, verdict: Verdict, target: Target | None, limit: int | None = None
) -> list[Finding]:
    """One for each operation, profile and kind of difference, in the order in which they came.

    Wrong NaN bits and signs of zero come last. Where a disclosed model does not fit, they are
    the differences from that model.
    """
    model, outcomes = run.claim.model, run.outcomes
    if model is not None and (misfits := set(verdict.misfits)):
        outcomes = [held_to(model, x) for x in outcomes if x.case.id in misfits]
    # Shrinking and causes hold an answer to the standard, so they have nothing to say of a model.
    is_of_model = model is not None and (run.selection.level == "soak" or bool(verdict.misfits))
    kinds: dict[tuple[str, str | None, str], list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.status == FAILED:
            question = outcome.case.question
            key = question.operation, question.profile, failure_kind(outcome)
            kinds.setdefault(key, []).append(outcome)
    found = []
    ordered = sorted(kinds.items(), key=lambda item: item[0][2] in (NAN_BITS, ZERO_SIGN))
    for (operation, profile, kind), failures in ordered[:limit]:
        first = failures[0]
        # Asking again a target that hung or crashed would only hang or crash it again.
        minimal = (
            first if target is None or kind == NO_ANSWER or is_of_model else shrink(first, target)
        )
        title = f"{_TITLES[kind]} from {operation}" + (f", profile {profile}" if profile else "")
        is_misfit = is_of_model and kind != NO_ANSWER
        cause = _NOT_THE_MODEL if is_misfit else likely_cause(first, minimal, run.outcomes, target)
        command = _command(run, first.case.id, is_of_model)
        found.append(Finding(title, len(failures), first, minimal, cause, command))
    return found
