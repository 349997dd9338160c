"""A run as one self-contained web page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import stdmm
from stdmm_conformance.diagnosis.findings import Finding
from stdmm_conformance.diagnosis.shown import shown_requirements
from stdmm_conformance.files.html import render
from stdmm_conformance.reports import wording
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import FAILED
from stdmm_conformance.running.tally import ULP_BINS, Counts
from stdmm_conformance.running.verdict import Verdict
from stdmm_conformance.suite.requirements import REQUIREMENTS, Requirement


def _requirement_rows(run: Run) -> Iterator[tuple[str, Requirement, Counts, int]]:
    """Each requirement with its counts, and the number of its cases that failed for another."""
    tested, shown, elsewhere = Counter[str](), Counter[str](), Counter[str]()
    for outcome in run.outcomes:
        if outcome.status == FAILED:
            own = shown_requirements(outcome)
            tested.update(outcome.case.requirements)
            shown.update(own)
            elsewhere.update(set(outcome.case.requirements) - set(own))
    for id, requirement in REQUIREMENTS.items():
        if id in run.tally.requirements or shown[id]:
            counts = run.tally.requirements.get(id, Counts())
            # A soak run counts more failures than it keeps.
            failed = counts.failed - tested[id] + shown[id]
            yield id, requirement, replace(counts, failed=failed), elsewhere[id]


def page_text(run: Run, verdict: Verdict, findings: list[Finding]) -> str:
    """The page. Every value in it is escaped."""
    tally = run.tally
    return render(
        "reports/page.html",
        run=run,
        verdict=verdict,
        findings=findings,
        wording=wording,
        version=stdmm.__version__,
        requirements=list(_requirement_rows(run)),
        histogram=[(name, tally.ulps[name]) for name in ULP_BINS],
        tallest=max(tally.ulps.values(), default=0),
    )
