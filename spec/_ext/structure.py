"""Gives plain Markdown its structure: anchors, requirements, notes, captions and navigation."""

import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.transforms import SphinxTransform


def _html(document: nodes.document, pattern: str) -> list[tuple[nodes.raw, re.Match[str]]]:
    matches = ((x, re.fullmatch(pattern, x.astext().strip())) for x in document.findall(nodes.raw))
    return [(node, match) for node, match in matches if match]


def _parts(paragraph: nodes.Node) -> list[nodes.Node]:
    return [x for x in paragraph.children if x.astext() or isinstance(x, nodes.Element)]


def _following(node: nodes.Element, kind: Any = None) -> Any:
    return node.next_node(kind, descend=False, siblings=True)


class Structure(SphinxTransform):
    """Runs before docutils moves each target to the element after it."""

    default_priority = 200

    def apply(self, **kwargs: Any) -> None:
        self._navigation()
        for comment, _ in _html(self.document, r"(?s)<!--.*-->"):
            comment.parent.remove(comment)
        self._anchors()
        for quote in list(self.document.findall(nodes.block_quote)):
            self._quote(quote)
        for paragraph in list(self.document.findall(nodes.paragraph)):
            self._caption(paragraph)

    def _navigation(self) -> None:
        """The first link of each item or row after `<!-- navigation -->` is a page under this."""
        for marker, _ in _html(self.document, "<!-- navigation -->"):
            listed = _following(marker, lambda x: isinstance(x, nodes.bullet_list | nodes.table))
            listed["classes"].append("navigation")
            items = listed.findall(lambda x: isinstance(x, nodes.list_item | nodes.row))
            links = (item.next_node(addnodes.pending_xref) for item in items)
            pages = [link["reftarget"] for link in links if link]
            tree = addnodes.toctree(
                parent=self.env.docname,
                entries=[(None, page) for page in pages],
                includefiles=pages,
                caption=marker.parent[0].astext(),
                maxdepth=1,
                glob=False,
                hidden=True,
            )
            self.document.next_node(nodes.section).append(tree)

    def _anchors(self) -> None:
        for opening, match in _html(self.document, r'<a id="([^"]+)">'):
            paragraph, target = opening.parent, nodes.target(ids=[match[1]], names=[match[1]])
            self.document.note_explicit_target(target)
            paragraph.remove(_following(opening, nodes.raw))
            opening.replace_self(target)
            if _parts(paragraph) == [target]:
                paragraph.replace_self(target)

    def _quote(self, quote: nodes.block_quote) -> None:
        first = _parts(quote[0])[0]
        if isinstance(first, nodes.target) and first["ids"][0].startswith("req-"):
            heading, *body = quote.children
            evidence = nodes.inline("", "", heading.next_node(addnodes.pending_xref))
            evidence["classes"].append("evidence")
            title = nodes.title("", "", *heading.next_node(nodes.strong).children, evidence)
            quote.replace_self([first, nodes.admonition("", title, *body, classes=["requirement"])])
        elif first.astext() == "Note (informative).":
            quote.replace_self(nodes.container("", *quote.children, classes=["informative"]))
        elif first.astext() == "Scope:":
            quote.replace_self(nodes.container("", *quote.children, classes=["scope"]))

    def _caption(self, paragraph: nodes.paragraph) -> None:
        """A line in bold is the caption of the table after it, or of the image before it."""
        parts, after = _parts(paragraph), _following(paragraph)
        kinds = [type(part) for part in parts]
        if kinds == [nodes.strong] and isinstance(after, nodes.table):
            after.insert(0, nodes.title("", "", *parts[0].children))
            after["classes"].append("captioned")
            paragraph.parent.remove(paragraph)
        elif kinds == [nodes.image] and after and list(map(type, _parts(after))) == [nodes.strong]:
            caption = nodes.caption("", "", *_parts(after)[0].children)
            after.parent.remove(after)
            paragraph.replace_self(nodes.figure("", parts[0], caption))
