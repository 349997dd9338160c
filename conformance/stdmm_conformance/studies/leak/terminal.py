"""The report as lines of plain text."""

from collections.abc import Collection, Iterator, Sequence

from stdmm_conformance.files.terminal import aligned
from stdmm_conformance.files.text import printable
from stdmm_conformance.studies.leak.findings import Audit, Report

_MAP_ROWS = 16
_NAMED = 4

HEADINGS = ("format", "target", "finite data", "inf or NaN", "token by token", "verdict")
COUNTS = "Leaking pairs (row, later token): inside the diagonal blocks + beyond them."


def _first(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:_NAMED])) + (", ..." if len(items) > _NAMED else "")


def findings(audit: Audit) -> Iterator[str]:
    """One sentence for each probe that found a leak, and for each problem."""
    for probe in audit.probes:
        if pairs := sorted((row, token) for row, token, _ in probe.pairs):
            yield f"{probe.name}: {len(pairs)} pairs (row, token) leak: {_first(pairs)}"
    if rows := audit.differing_rows:
        yield f"token by token: {len(rows)} rows differ from the whole product: {_first(rows)}"
    yield from audit.problems


def _cell(pairs: Collection[tuple[int, int]], rows: range, tokens: range) -> str:
    leaking = [(row, token) in pairs for row in rows for token in tokens if token > row]
    if not leaking:
        return " "
    return "#" if all(leaking) else "+" if any(leaking) else "."


def _heat_maps(audit: Audit, tokens: int) -> Iterator[str]:
    """Side by side. Cells are powers of two, so that none straddles a block's edge."""
    height = max(1 << ((tokens - 1) // _MAP_ROWS).bit_length(), 2)
    columns = [range(j, min(j + height // 2, tokens)) for j in range(0, tokens, height // 2)]
    maps = [audit.heat(finite) for finite in (True, False)]
    yield f"{'':5}{'finite data':{len(columns) + 4}}inf or NaN"
    axis = "".join(f"{column.start:<8}" for column in columns[::8])
    yield f"{'':5}{axis:{len(columns) + 4}.{len(columns) + 4}}{axis}".rstrip()
    for i in range(0, tokens, height):
        rows = range(i, min(i + height, tokens))
        cells = ("".join(_cell(pairs, rows, column) for column in columns) for pairs in maps)
        yield f"{i:3} |" + "|  |".join(cells) + "|"
    yield "     Rows run down, changed tokens across. # all pairs leak, + some, . none"


def audit_lines(audit: Audit, tokens: int) -> list[str]:
    """The verdict, the leaking pairs and their heat maps."""
    lines = [f"{audit.format}, {audit.target}: {audit.verdict}"]
    lines += [f"  {finding}" for finding in findings(audit)]
    if any(probe.pairs for probe in audit.probes):
        lines += _heat_maps(audit, tokens)
    return [*(printable(line, None) for line in lines), ""]


def summary_row(audit: Audit) -> tuple[str, ...]:
    """The cells under `HEADINGS`."""
    counts = ["{} + {}".format(*audit.counts(f)) if audit.probes else "-" for f in (True, False)]
    rows = "-" if audit.differing_rows is None else f"{len(audit.differing_rows)} rows differ"
    return (audit.format, audit.target, *counts, rows, audit.verdict)


def summary_lines(report: Report) -> list[str]:
    """The table of all audits."""
    table = [HEADINGS, *(tuple(map(printable, summary_row(audit))) for audit in report.audits)]
    return [COUNTS, *aligned(table)]
