"""The report as one HTML page, with its heat maps in SVG."""

import math
from collections import defaultdict

from stdmm_conformance.files.html import render
from stdmm_conformance.studies.leak import terminal
from stdmm_conformance.studies.leak.campaign import conclusion
from stdmm_conformance.studies.leak.findings import Audit, Report

_COLOURS = (
    (0.001, "#fdd49e", "under 0.1%"),
    (0.01, "#fdae6b", "under 1%"),
    (0.1, "#f16913", "under 10%"),
    (1.0, "#cb181d", "under 100%"),
    (math.inf, "#67000d", "100% or more"),
)
_NOT_FINITE = "#54278f"


def _paths(audit: Audit, finite: bool) -> dict[str, str]:
    """For each colour, the outline of its cells."""
    paths: dict[str, str] = defaultdict(str)
    for (row, token), change in audit.heat(finite).items():
        colour = next((colour for limit, colour, _ in _COLOURS if change < limit), _NOT_FINITE)
        paths[colour] += f"M{token} {row}h1v1h-1z"
    return paths


def to_html(report: Report) -> str:
    """A page that loads nothing else."""
    legend = [(colour, text) for _, colour, text in _COLOURS] + [(_NOT_FINITE, "to inf or NaN")]
    return render(
        "studies/leak/page.html",
        report=report,
        conclusion=conclusion(report)[1],
        terminal=terminal,
        rows=map(terminal.summary_row, report.audits),
        paths=_paths,
        legend=legend,
    )
