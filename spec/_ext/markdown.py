"""The base of every directive whose content is computed when the text is built."""

from docutils import nodes
from docutils.statemachine import StringList
from sphinx.util.docutils import SphinxDirective


def parse_markdown(directive: SphinxDirective, text: str) -> list[nodes.Node]:
    """The nodes of this text, as if it stood in the directive's place."""
    holder = nodes.Element()
    lines = StringList(text.splitlines())
    directive.state.nested_parse(lines, directive.content_offset, holder)
    return list(holder.children)


class MarkdownDirective(SphinxDirective):
    """A directive that stands for the text that its `markdown` method returns."""

    def markdown(self) -> str:
        """The text, which holds no headings."""
        raise NotImplementedError

    def run(self) -> list[nodes.Node]:
        # The text depends on code and data that Sphinx does not watch.
        self.env.note_reread()
        return parse_markdown(self, self.markdown())
