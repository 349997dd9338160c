"""What Sphinx needs beyond MyST to make the site and the PDFs from plain Markdown."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from spec._ext import listings, mathml, printing
from spec._ext.structure import Structure


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_transform(Structure)
    app.add_latex_package("tikz")
    app.add_html_math_renderer("mathml", (mathml.visit_inline, None), (mathml.visit_display, None))
    app.connect("doctree-read", listings.show_lines)
    app.connect("doctree-resolved", printing.prepare)
    return {"parallel_read_safe": True}
