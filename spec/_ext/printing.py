"""What differs in the PDFs: the front matter, the diagrams and the widths of columns."""

from pathlib import PurePosixPath

from docutils import nodes
from sphinx.application import Sphinx

from spec._ext.column_widths import fit
from spec._regions import diagram


def _latex(text: str) -> nodes.raw:
    return nodes.raw("", text, format="latex")


def prepare(app: Sphinx, doctree: nodes.document, page: str) -> None:
    if app.builder.format != "latex":
        return
    for table in doctree.findall(nodes.table):
        fit(table)
    for image in list(doctree.findall(nodes.image)):
        if (path := PurePosixPath(image["uri"])).is_relative_to("spec/images"):
            image.replace_self(_latex(diagram.tikz(diagram.DRAWINGS[path.stem]())))
    for listed in list(doctree.findall(nodes.bullet_list)):
        if "navigation" in listed["classes"]:
            listed.parent.parent.remove(listed.parent)
