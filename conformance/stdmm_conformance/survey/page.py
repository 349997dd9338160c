"""A survey as one web page, with its plots as inline SVG."""

import math
from typing import Any, NamedTuple

from stdmm_conformance.files.html import render
from stdmm_conformance.survey import wording
from stdmm_conformance.survey.procedure import Document
from stdmm_conformance.survey.properties import PROPERTIES

# The edges of the plotting area, in a view of 340 by 220. Errors of zero have a line below it.
_LEFT, _RIGHT, _TOP, _BOTTOM, _ZERO = 52, 318, 12, 160, 180
_MOST_TICKS = 5


class Plot(NamedTuple):
    """Labels with their places on each axis, and the points of each curve by its name."""

    x_ticks: list[tuple[str, float]]
    y_ticks: list[tuple[str, float]]
    curves: dict[str, list[tuple[float, float]]]


def plot(error: Document) -> Plot:
    """The plot of error against K, on log axes. A result that is not finite has no point."""
    series = {name: error[name] for name in ("exact", "blocked")}
    series |= {"nearest": error["nearest"]["error"]} if "nearest" in error else {}
    series["target"] = error["target"]
    logs = [math.log10(y) for ys in series.values() for y in ys if y] or [-8.0]
    low, high = math.floor(min(logs)), math.floor(max(logs)) + 1
    step = math.ceil((high - low) / _MOST_TICKS)
    high += -(high - low) % step

    def y_of(log: float) -> float:
        return round(_BOTTOM + (_TOP - _BOTTOM) * (log - low) / (high - low), 1)

    first, last = error["k"][0], error["k"][-1]
    xs = [
        round(_LEFT + (_RIGHT - _LEFT) * math.log(k / first, last / first), 1) for k in error["k"]
    ]
    curves = {
        name: [
            (x, y_of(math.log10(y)) if y else _ZERO)
            for x, y in zip(xs, ys, strict=True)
            if y is not None
        ]
        for name, ys in series.items()
    }
    y_ticks = [(f"1e{n}", y_of(n)) for n in range(low, high + 1, step)] + [("0", _ZERO)]
    return Plot(list(zip(map(str, error["k"]), xs, strict=True)), y_ticks, curves)


def _is_all_zero(error: Document) -> bool:
    curves = error["target"], error["blocked"], error.get("nearest", {}).get("error", ())
    return all(y == 0 for curve in curves for y in curve)


def page_text(document: Document) -> str:
    """The page. It loads nothing, and has no script."""
    columns: list[dict[str, Any]] = document["formats"]
    measured = [column for column in columns if column["error"]]
    findings = list(wording.findings(document, merged=False))
    return render(
        "survey/page.html",
        heading=f"Survey of {document['target']}",
        document=document,
        properties=PROPERTIES,
        findings={name: [x for x in findings if x.property == name] for name in PROPERTIES},
        plots=[(x, plot(x["error"])) for x in measured if not _is_all_zero(x["error"])],
        flawless=[x["format"] for x in measured if _is_all_zero(x["error"])],
        shapes={x["size"]: x["shapes"] for x in columns},
        wording=wording,
    )
