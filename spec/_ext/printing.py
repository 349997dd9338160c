"""What differs in the PDFs: the front matter, the diagrams and the widths of columns."""

from pathlib import PurePosixPath

from docutils import nodes
from sphinx.application import Sphinx

from spec._ext.column_widths import fit
from spec._regions import diagram

MOST_ROWS, MOST_TEXT = 11, 700


def _latex(text: str) -> nodes.raw:
    return nodes.raw("", text, format="latex")


def _front_matter(contents: nodes.section) -> None:
    """What stands before the first heading is the cover, and LaTeX makes the contents."""
    top = contents.parent
    text = [node for node in top.children if isinstance(node, nodes.paragraph)]
    top.insert(1, nodes.container("", *(x.deepcopy() for x in text), classes=["cover"]))
    for paragraph in text:
        top.remove(paragraph)
    contents.replace_self(nodes.container("", _latex(r"\stdmmcontents")))


def _let_split(table: nodes.table) -> None:
    """A tall table that could not be split would leave a gap on the page before it."""
    if isinstance(box := table.parent, nodes.admonition):
        if table is not box[-1]:
            return
        # LaTeX cannot split a table in a box, so one that ends a requirement follows its box.
        box.parent.insert(box.parent.index(box) + 1, box.pop())
    table["classes"].append("longtable")
    if not isinstance(table[0], nodes.title):  # LaTeX would give it a number all the same.
        table.parent.insert(table.parent.index(table) + 1, _latex(r"\addtocounter{table}{-1}"))


def prepare(app: Sphinx, doctree: nodes.document, page: str) -> None:
    if app.builder.format != "latex":
        return
    for table in list(doctree.findall(nodes.table)):
        fit(table)
        if len(list(table.findall(nodes.row))) > MOST_ROWS or len(table.astext()) > MOST_TEXT:
            _let_split(table)
    for image in list(doctree.findall(nodes.image)):
        if (path := PurePosixPath(image["uri"])).is_relative_to("spec/images"):
            image.replace_self(_latex(diagram.tikz(diagram.DRAWINGS[path.stem]())))
    for listed in list(doctree.findall(nodes.bullet_list)):
        if "navigation" in listed["classes"]:
            _front_matter(listed.parent)
    for section in doctree.findall(nodes.section):
        if section[0].astext().startswith("Glossary"):  # The back matter begins here.
            section.insert(1, _latex(r"\small"))
