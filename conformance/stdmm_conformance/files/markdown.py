"""Writing Markdown tables, and rewriting the generated regions of a page."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from stdmm import InputError

Row = Sequence[object]


def table_lines(headings: Row, rows: Iterable[Row]) -> Iterator[str]:
    """Yield a table's lines as its rows arrive. The cells are Markdown too."""
    for row in chain([headings, ["---"] * len(headings)], rows):
        yield "| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |\n"


def table(headings: Row, rows: Iterable[Row]) -> str:
    """Write a whole table, which ends with a newline."""
    return "".join(table_lines(headings, rows))


def with_region(page: str, start: str, end: str, body: str, name: object = "the page") -> str:
    """Put `body` in place of the text between two comments. `name` is the page's, for errors."""
    before, _, rest = page.partition(start)
    old, closed, after = rest.partition(end)
    # Another comment inside means that an end was lost, and the author's own text is in danger.
    if page.count(start) != 1 or not closed or "<!--" in old:
        raise InputError(
            f"{name} must have {start} and then {end}, once each, with no comment between: "
            "correct it"
        )
    return f"{before}{start}\n\n{body.rstrip()}\n\n{end}{after}"
