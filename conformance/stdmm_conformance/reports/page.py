"""A run as one self-contained web page."""

import stdmm
from stdmm_conformance.diagnosis.findings import Finding
from stdmm_conformance.files.html import render
from stdmm_conformance.reports import wording
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.tally import ULP_BINS
from stdmm_conformance.running.verdict import Verdict
from stdmm_conformance.suite.requirements import REQUIREMENTS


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
        requirements=[
            (id, requirement, tally.requirements[id])
            for id, requirement in REQUIREMENTS.items()
            if id in tally.requirements
        ],
        histogram=[(name, tally.ulps[name]) for name in ULP_BINS],
        tallest=max(tally.ulps.values(), default=0),
    )
