"""What a run shows: conformant, disclosed, non-conformant or incomplete."""

from collections import Counter
from dataclasses import dataclass

from stdmm_conformance.running.claims import model_from_text
from stdmm_conformance.running.disclosure import Disclosure, check_disclosure
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.tally import Counts
from stdmm_conformance.suite.classes import CLASSES, classes_of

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


def _gaps(run: Run) -> list[str]:
    gaps = list(run.problems)
    if run.selection.level != "soak":
        answered = {outcome.case.id for outcome in run.outcomes}
        missing = [case.id for case in run.selection.cases(run.suite) if case.id not in answered]
        if missing:
            gaps.append(f"There is no result for {len(missing):,} cases, from {missing[0]} on.")
    if run.tally.total.passed + run.tally.total.failed == 0:
        gaps.append("Nothing was checked, as the target answered no case.")
    return gaps


def _too_small(run: Run) -> str | None:
    """Why even a clean run of this selection is no evidence for a claim."""
    if not run.suite.is_published:
        return "these vectors are not the published suite"
    if run.selection.level != "default":
        return f"a claim needs the default level, and this is {run.selection.level}"
    if run.selection.ids:
        return "a claim needs whole classes, and these cases were picked by id"
    return None


def _class_verdicts(run: Run, is_evidence: bool) -> dict[str, str]:
    counts: dict[str, Counts] = {}
    for group, row in run.groups.items():
        counts.setdefault(group.scope, Counts()).add(row)
    cases = run.suite.cases() if is_evidence else ()
    sizes = Counter(
        name for case in cases for name in classes_of(case.question, run.suite.standard)
    )
    verdicts = {}
    for name in (name for name in CLASSES if name in counts or name in run.selection.classes):
        found = counts.get(name, Counts())
        whole = is_evidence and found.passed == sizes[name]
        verdicts[name] = NON_CONFORMANT if found.failed else CONFORMANT if whole else INCOMPLETE
    return verdicts


def _against_model(run: Run, found: Disclosure, gaps: list[str]) -> tuple[str, str, int]:
    failed = f"{run.tally.total.failed:,} cases differ from the standard"
    if found.differing:
        detail = f"it differs on {len(found.differing):,} cases, from {found.differing[0]} on"
        return NON_CONFORMANT, f"{failed}. Nor does the model {found.model} fit: {detail}.", 1
    matches = f"{failed}, and all {found.matched:,} that the model {found.model} covers match it"
    if found.refused and run.selection.is_claim:
        gaps.append(f"{len(found.refused):,} cases that the model covers were unsupported.")
    if gaps:
        return INCOMPLETE, f"{matches}, but the run is not whole.", 2
    if small := _too_small(run):
        return INCOMPLETE, f"{matches}, but {small}.", 0
    return DISCLOSED, f"{matches}. Disclosure is not conformance.", 0


def _without_failures(run: Run, classes: dict[str, str], gaps: list[str]) -> tuple[str, str, int]:
    total = run.tally.total
    if run.selection.is_claim and total.unsupported:
        gaps.append(f"{total.unsupported:,} cases of what is claimed were unsupported.")
    if gaps:
        return INCOMPLETE, "No case failed, but the check could not be made in full.", 2
    passed = f"All {total.passed:,} cases that the target supports passed"
    if small := _too_small(run):
        return INCOMPLETE, f"{passed}, but {small}.", 0
    whole = [name for name, verdict in classes.items() if verdict == CONFORMANT]
    if left_out := [name for name in run.selection.classes if name not in whole]:
        return INCOMPLETE, f"{passed}, but the profile left out {', '.join(left_out)}.", 2
    if not whole:
        return INCOMPLETE, f"{passed}, but they make up no whole class.", 0
    return CONFORMANT, f"{passed}, which covers {', '.join(whole)}.", 0


def judge_run(run: Run) -> Verdict:
    """The verdict, from the outcomes alone."""
    gaps, total = _gaps(run), run.tally.total
    classes = _class_verdicts(run, _too_small(run) is None and not run.problems)
    if not total.failed:
        found = _without_failures(run, classes, gaps)
    elif run.model is not None:
        found = _against_model(
            run, check_disclosure(model_from_text(run.model), run.outcomes), gaps
        )
    else:
        answered = total.passed + total.failed
        found = NON_CONFORMANT, f"{total.failed:,} of {answered:,} cases failed.", 1
    if found[0] == DISCLOSED:
        classes = {name: DISCLOSED if x == NON_CONFORMANT else x for name, x in classes.items()}
    return Verdict(*found, classes, gaps)
