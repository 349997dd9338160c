"""The reports of a run: the terminal's, JSON, JUnit XML and a web page."""

from dataclasses import dataclass
from pathlib import Path

from stdmm_conformance.diagnosis.findings import findings
from stdmm_conformance.files.outputs import write_report
from stdmm_conformance.reports import junit, page, terminal
from stdmm_conformance.running import results
from stdmm_conformance.running.baseline import Changes
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.verdict import Verdict, judge_run
from stdmm_conformance.targets.base import Target


@dataclass(frozen=True)
class Files:
    """Where reports go."""

    json: Path | None = None
    html: Path | None = None
    junit: Path | None = None


def finish(
    run: Run,
    files: Files,
    target: Target | None = None,
    verdict: Verdict | None = None,
    baseline: Run | None = None,
) -> int:
    """Print the verdict, write the reports, and return the exit status.

    Given the target, failures are shrunk by asking it again. The raw results are saved first.
    """
    verdict = verdict or judge_run(run)
    if files.json is not None:
        write_report(files.json, results.results_text(run, verdict))
    if files.junit is not None:
        write_report(files.junit, junit.junit_text(run, verdict))
    found = findings(run, verdict, target, limit=None if files.html else 1)
    if files.html is not None:
        write_report(files.html, page.page_text(run, verdict, found))
    terminal.show(run, verdict, found[:1])
    if baseline is None:
        return verdict.status
    changes = Changes.between(baseline, run)
    print(*changes.lines(), sep="\n")
    return changes.exit_status(verdict)
