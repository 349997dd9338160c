"""Column widths for the PDF's tables: LaTeX would squeeze some below their longest word."""

import re

from docutils import nodes

# In points, for the PDF's page and fonts.
LINE, PADDING, LETTER, WIDE_LETTER, CAPITAL = 450, 14, 4.3, 4.9, 6.2


def _word_widths(cell: nodes.entry) -> list[float]:
    widths = []
    in_header = isinstance(cell.parent.parent, nodes.thead)
    for text in cell.findall(nodes.Text):
        if isinstance(text.parent, nodes.math):
            widths.append(LETTER * len(re.sub(r"\\math\w+|[{}^_ ]|(?<=\\)\w+", "", text)))
        else:
            letter = WIDE_LETTER if in_header or isinstance(text.parent, nodes.literal) else LETTER
            words = re.findall(r"\S+\s*", text)
            capital = letter if isinstance(text.parent, nodes.literal) else CAPITAL
            widths += [(capital if word.isupper() else letter) * len(word) for word in words]
    return widths or [0]


def fit(table: nodes.table) -> None:
    columns = list(table.findall(nodes.colspec))
    rows = [list(map(_word_widths, row.findall(nodes.entry))) for row in table.findall(nodes.row)]
    least = [PADDING + max(map(max, cells)) for cells in zip(*rows, strict=True)]
    whole = [PADDING + max(map(sum, cells)) for cells in zip(*rows, strict=True)]
    spare, wanted = max(LINE - sum(least), 0), sum(whole) - sum(least)
    share, padding = min(spare / max(wanted, 1), 1), max(spare - wanted, 0) / len(columns)
    for column, low, high in zip(columns, least, whole, strict=True):
        column["colwidth"] = round(low + share * (high - low) + padding)
    table["classes"] = [*(set(table["classes"]) - {"colwidths-auto"}), "colwidths-given"]
