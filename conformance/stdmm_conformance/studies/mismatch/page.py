"""The report as one HTML page."""

import base64

from stdmm_conformance.files.html import render
from stdmm_conformance.studies.mismatch.plots import overview
from stdmm_conformance.studies.mismatch.report import HEADINGS, LAYER_HEADINGS, Report


def to_html(report: Report) -> str:
    """A page that loads nothing else."""
    image = base64.b64encode(overview(report) or b"").decode()
    layers = [layer.row() for layer in report.layers]
    return render(
        "studies/mismatch/page.html",
        report=report,
        image=image,
        metrics=(HEADINGS, report.rows()),
        layers=(LAYER_HEADINGS, layers),
    )
