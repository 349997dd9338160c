"""The report as one HTML page."""

import base64
from pathlib import Path

import jinja2

from stdmm_conformance.studies.mismatch.plots import overview
from stdmm_conformance.studies.mismatch.report import HEADINGS, LAYER_HEADINGS, Report


def to_html(report: Report) -> str:
    """A page that loads nothing else."""
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    image = base64.b64encode(overview(report) or b"").decode()
    layers = [layer.row() for layer in report.layers]
    return template.render(
        report=report,
        image=image,
        metrics=(HEADINGS, report.rows()),
        layers=(LAYER_HEADINGS, layers),
    )
