"""What marks the parts of the text: informative notes, and the letters of the annexes."""

from string import ascii_uppercase

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from spec._ext.markdown import parse_markdown


class Informative(SphinxDirective):
    """A note within a normative clause."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        text = "**Note (informative).** " + "\n".join(self.content)
        return [nodes.container("", *parse_markdown(self, text), classes=["informative"])]


def letter_annex(app: Sphinx, page: str, source: list[str]) -> None:
    """Letter the annexes in the order of their file names, which is that of the contents."""
    annexes = sorted(name for name in app.env.found_docs if name.startswith("spec/annex-"))
    if page in annexes:
        letter = ascii_uppercase[annexes.index(page)]
        source[0] = source[0].replace("# Annex: ", f"# Annex {letter}: ", 1)
        app.env.note_reread()
