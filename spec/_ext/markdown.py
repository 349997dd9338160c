"""The base of every directive whose content is computed when the text is built."""

from collections.abc import Callable, Mapping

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


def from_function(text: Callable[..., str], required: int = 0, optional: int = 0) -> type:
    """A directive that stands for what `text` returns, given the directive's arguments."""

    class Directive(MarkdownDirective):
        required_arguments, optional_arguments = required, optional

        def markdown(self) -> str:
            return text(*self.arguments)

    return Directive


def choosing(texts: Mapping[str, Callable[[], str]]) -> type:
    """A directive whose argument names one of these texts."""

    class Directive(MarkdownDirective):
        required_arguments = 1

        def markdown(self) -> str:
            if (name := self.arguments[0]) not in texts:
                raise self.error(f"unknown text {name!r}: choose from {', '.join(texts)}")
            return texts[name]()

    return Directive
