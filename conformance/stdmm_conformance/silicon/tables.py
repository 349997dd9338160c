"""The measured figures as Markdown, and putting them into the page that shows them."""

from typing import Any

from stdmm import InputError
from stdmm_conformance.files.markdown import table, with_region
from stdmm_conformance.silicon.designs import BASELINE, STANDARD

Row = dict[str, Any]
TILE = 16


def per_product(row: Row, shared_by: int = TILE, mapping: str = "gates") -> float:
    """The gates of a core, and its share of two decoders, for each product of a cycle."""
    return float((row["core"][mapping] + 2 * row["decoder"][mapping] / shared_by) / row["length"])


def _find(data: Row, operands: str, title: str) -> Row:
    return next(x for x in data["comparison"] if (x["operands"], x["title"]) == (operands, title))


def _ratio(data: Row, row: Row, shared_by: int = TILE, mapping: str = "gates") -> float:
    baseline = _find(data, row["operands"], BASELINE)
    return per_product(row, shared_by, mapping) / per_product(baseline, shared_by, mapping)


def _comparison(data: Row) -> str:
    def cells(row: Row) -> list[object]:
        products = _find(data, row["operands"], STANDARD)["length"]
        counts = [
            f"{products * per_product(row, n):,.0f} ({_ratio(data, row, n):.2f}x)"
            for n in (1, TILE)
        ]
        depths = [f"{row['decoder'][x]} + {row['core'][x]}" for x in ("depth", "fast_depth")]
        fast = f"{_ratio(data, row, mapping='fast_gates'):.2f}x"
        return [f"`{row['operands']}`", row["title"], *counts, depths[0], fast, depths[1]]

    header = "Operands", "Unit", "Gates, alone", "Gates, in a tile", "Depth"
    return table([*header, "Fast: gates in a tile", "Fast: depth"], map(cells, data["comparison"]))


def _errors(data: Row) -> str:
    rows = [x for x in data["comparison"] if "error" in x]
    source = (
        f"Over {data['dots']:,} dot products, from {data['layers']} layers of `{data['model']}`"
    )
    cells = ([x["title"], f"{x['error']:.2f}", f"{x['bias']:+.2f}"] for x in rows)
    return f"{source}:\n\n" + table(["Unit", "RMS error", "Mean error in magnitude"], cells)


def _sweep(data: Row) -> str:
    cells: dict[int, dict[int, str]] = {}
    for x in data["sweep"]:
        cell = f"{_ratio(data, x):.2f}x, {x['error']:.2f}"
        cells.setdefault(x["window"], {})[x["length"]] = cell
    header = ["Window", *(f"L = {length}" for length in next(iter(cells.values())))]
    return table(header, ([window, *line.values()] for window, line in cells.items()))


def _flow(data: Row) -> str:
    return (
        f"These figures come from {' and '.join(data['software'])}. Before it is counted, every "
        f"design\nhas to match its arithmetic on {data['checks']:,} hard dot products for each "
        "pair of formats."
    )


_PARTS = {
    "comparison": _comparison,
    "errors": _errors,
    "sweep": _sweep,
    "flow": _flow,
}


def filled(page: str, data: Row) -> str:
    """The page, with the text between each `<!-- cost: PART -->` and `<!-- end -->` made anew."""
    if "<!-- cost: " not in page:
        raise InputError("a page has lost its '<!-- cost: ... -->' lines: restore them from git")
    for name, part in _PARTS.items():
        if (start := f"<!-- cost: {name} -->") in page:
            page = with_region(page, start, "<!-- end -->", part(data))
    return page
