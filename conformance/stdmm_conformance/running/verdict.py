"""What a run shows: conformant, disclosed, non-conformant or incomplete."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from stdmm_conformance.files.text import counted
from stdmm_conformance.running import disclosure
from stdmm_conformance.running.aimed import FAMILY
from stdmm_conformance.running.evidence import MISSING, REFUSED, RIGHT, WRONG, Account, Evidence
from stdmm_conformance.running.record import Run
from stdmm_conformance.suite.classes import CLASSES

CONFORMANT, DISCLOSED = "conformant", "disclosed"
NON_CONFORMANT, INCOMPLETE = "non-conformant", "incomplete"


@dataclass(frozen=True)
class Verdict:
    """`status` is the exit status. A clean run that is too small for a claim still gets 0."""

    name: str
    reason: str
    status: int
    classes: dict[str, str]
    """The verdict in each class of which a case was asked."""
    gaps: list[str]
    """What kept the check from being made in full."""
    misfits: Sequence[str] = ()
    """The ids of the cases on which a disclosed model does not fit."""


def _cases(number: int, singular: str, plural: str) -> str:
    """So many cases, and then the verb that agrees."""
    return f"{counted(number, 'case')} {singular if number == 1 else plural}"


def _too_small(run: Run) -> str | None:
    """Why even a clean run of this selection is no evidence for a claim."""
    if not run.suite.is_published:
        return "these vectors are not the published suite"
    if run.selection.level != "default":
        return f"a claim needs the default level, and this is {run.selection.level}"
    if run.selection.ids:
        return "a claim needs whole classes, and these cases were picked by id"
    return None


def _gaps(run: Run, asked: Account, parts: Mapping[str, Account]) -> Iterator[str]:
    """What keeps the run from being all that it set out to be."""
    total, selection = run.tally.total, run.selection
    yield from run.problems
    yield from selection.respelt().untested(run.suite)
    if missing := asked.ids[MISSING]:
        yield f"There is no result for {counted(len(missing), 'case')}, from {missing[0]} on."
        if missing[0].startswith(FAMILY) and run.target.startswith("offline:"):
            yield "Those are aimed at the model: to get them, give --disclosed to stdmm export."
    if total.passed + total.failed == 0:
        yield "Nothing was checked, as the target answered no case."
    if selection.is_claim and total.unsupported:
        yield f"Of what is claimed, {_cases(total.unsupported, 'was', 'were')} unsupported."
    claimed = [name for name in selection.parts(run.suite.standard) if name in parts]
    if not missing and (
        left_out := [name for name in claimed if parts[name].ids[MISSING] or not parts[name].size]
    ):
        yield f"The profile left out cases that {', '.join(left_out)} needs."


def _conformance(run: Run, whole: list[str], gaps: list[str]) -> tuple[str, str, int]:
    total = run.tally.total
    if total.failed:
        return (
            NON_CONFORMANT,
            f"{total.failed:,} of {counted(total.passed + total.failed, 'case')} failed.",
            1,
        )
    if gaps:
        return INCOMPLETE, "No case failed, but the check could not be made in full.", 2
    passed = f"All {total.passed:,} cases that the target supports passed"
    if small := _too_small(run):
        return INCOMPLETE, f"{passed}, but {small}.", 0
    if not any(name in CLASSES for name in whole):
        return INCOMPLETE, f"{passed}, but they make up no whole class.", 0
    return CONFORMANT, f"{passed}, which covers {', '.join(whole)}.", 0


def _disclosure(
    run: Run, model: str, asked: Account, whole: Mapping[str, Account], gaps: list[str]
) -> tuple[str, str, int]:
    failed = f"{_cases(run.tally.total.failed, 'differs', 'differ')} from the standard"
    if wrong := asked.ids[WRONG]:
        detail = f"it differs on {counted(len(wrong), 'case')}, from {wrong[0]} on"
        return NON_CONFORMANT, f"{failed}. Nor does the model {model} fit: {detail}.", 1
    matches = f"{failed}, and all {len(asked.ids[RIGHT]):,} answers fit the model {model}"
    if gaps:
        return INCOMPLETE, f"{matches}, but the run is not whole.", 2
    if small := _too_small(run):
        return INCOMPLETE, f"{matches}, but {small}.", 0
    if not any(account.departures for account in whole.values()):
        refused = f"{_cases(len(asked.ids[REFUSED]), 'was', 'were')} unsupported"
        return (
            INCOMPLETE,
            f"{matches}, but neither a class nor all that it covers is whole: {refused}.",
            2,
        )
    basis = "" if run.claim.is_aimed else " No case was aimed at the model's own limits."
    return (
        DISCLOSED,
        f"{matches}. That covers {', '.join(whole)}.{basis} Disclosure is not conformance.",
        0,
    )


def _model_soak(run: Run, model: str, gaps: list[str]) -> tuple[str, str, int]:
    """A soak holds the answers to the model itself, so its counts say nothing of the standard."""
    total = run.tally.total
    if total.failed:
        detail = f"it differs on {total.failed:,} of {counted(total.passed + total.failed, 'case')}"
        return NON_CONFORMANT, f"The model {model} does not fit: {detail}.", 1
    matches = f"All {total.passed:,} answers fit the model {model}"
    if gaps:
        return INCOMPLETE, f"{matches}, but the run is not whole.", 2
    return INCOMPLETE, f"{matches}, but {_too_small(run)}.", 0


def _class_verdicts(run: Run, whole: Mapping[str, Account], overall: str) -> dict[str, str]:
    scopes = {*run.selection.classes, *(group.scope for group in run.groups)}
    failing = {group.scope for group, counts in run.groups.items() if counts.failed}

    def verdict(name: str) -> str:
        if name not in failing:
            return CONFORMANT if name in whole else INCOMPLETE
        return DISCLOSED if name in whole and overall == DISCLOSED else NON_CONFORMANT

    return {name: verdict(name) for name in CLASSES if name in scopes}


def judge_run(run: Run) -> Verdict:
    """The verdict, from the outcomes alone."""
    is_soak, model = run.selection.level == "soak", run.claim.model
    evidence = Evidence(run)
    asked = evidence.account([] if is_soak else (x.id for x in run.claim.cases(run.suite)))
    parts = {} if _too_small(run) else evidence.parts()
    gaps = list(_gaps(run, asked, parts))
    if model is not None and (is_soak or evidence.model):
        gaps += disclosure.refutations(model)
    whole = {name: x for name, x in parts.items() if x.is_whole and not run.problems}
    if model is not None and is_soak:
        found = _model_soak(run, disclosure.label(model), gaps)
    elif evidence.model is not None:
        found = _disclosure(run, disclosure.label(evidence.model), asked, whole, gaps)
    else:
        found = _conformance(run, list(whole), gaps)
    misfits = asked.ids[WRONG] if evidence.model else []
    return Verdict(*found, _class_verdicts(run, whole, found[0]), gaps, misfits)
