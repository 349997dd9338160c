"""The report's plots."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from stdmm_conformance.studies.mismatch.metrics import Estimate
from stdmm_conformance.studies.mismatch.report import Report


def png(figure: Figure) -> bytes:
    """The figure, in the style that all plots share."""
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=110, metadata={"Software": None})
    return data.getvalue()


def _by_depth(axes: Axes, estimates: list[Estimate], title: str) -> None:
    value, low, high = np.array([(x.value, x.low, x.high) for x in estimates], np.float64).T
    axes.plot(value, marker=".")
    axes.fill_between(range(len(value)), low, high, alpha=0.25, linewidth=0)
    axes.set(title=title, xlabel="tensor, in order of depth")
    axes.set_ylim(bottom=0)


def _responses(axes: Axes, divergences: list[int | None]) -> None:
    steps = sorted(step + 1 for step in divergences if step is not None)
    shares = 1 - np.arange(len(steps) + 1) / len(divergences)
    axes.step([0, *steps, max(steps, default=0) + 1], [*shares, shares[-1]], where="post")
    axes.set(title="Responses still the same", xlabel="tokens generated", ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def overview(report: Report) -> bytes | None:
    """Growth with depth, and with the length of the response, where the report has them."""
    count = 2 * bool(report.layers) + bool(report.divergences)
    if not count:
        return None
    figure = Figure(figsize=(3.6 * count, 3.2), layout="constrained")
    panels = figure.subplots(1, count, squeeze=False)[0]
    if report.layers:
        _by_depth(panels[0], [layer.differing for layer in report.layers], "Elements that differ")
        panels[0].yaxis.set_major_formatter(PercentFormatter(1))
        _by_depth(panels[1], [layer.error for layer in report.layers], "Relative RMS difference")
    if report.divergences:
        _responses(panels[-1], report.divergences)
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return png(figure)
