"""Column widths for the PDF's wide tables, which LaTeX would squeeze below their longest word."""

import re

from docutils import nodes

# In points, for the PDF's page and fonts.
LINE, PADDING, LETTER, WIDE_LETTER = 450, 14, 4.3, 4.9


def _word_widths(cell: nodes.entry) -> list[float]:
    widths = []
    in_header = isinstance(cell.parent.parent, nodes.thead)
    for text in cell.findall(nodes.Text):
        if isinstance(text.parent, nodes.math):
            widths.append(LETTER * len(re.sub(r"\\math\w+|[{}^_ ]|(?<=\\)\w+", "", text)))
        else:
            letter = WIDE_LETTER if in_header or isinstance(text.parent, nodes.literal) else LETTER
            widths += [letter * len(word) for word in re.findall(r"\S+\s*", text)]
    return widths or [0]


def fit(table: nodes.table) -> None:
    columns = list(table.findall(nodes.colspec))
    rows = [list(map(_word_widths, row.findall(nodes.entry))) for row in table.findall(nodes.row)]
    if "colwidths-given" in table["classes"] or any(len(row) != len(columns) for row in rows):
        return
    least = [PADDING + max(map(max, cells)) for cells in zip(*rows, strict=True)]
    whole = [PADDING + max(map(sum, cells)) for cells in zip(*rows, strict=True)]
    if sum(whole) <= max(LINE, sum(least)):
        return
    share = max(LINE - sum(least), 0) / (sum(whole) - sum(least))
    for column, low, high in zip(columns, least, whole, strict=True):
        column["colwidth"] = round(low + share * (high - low))
    table["classes"] = [*(set(table["classes"]) - {"colwidths-auto"}), "colwidths-given"]
