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


def _only(node: nodes.Node | None, kind: type) -> bool:
    return isinstance(node, nodes.paragraph) and list(map(type, _parts(node))) == [kind]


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
        self._captions()

    def _navigation(self) -> None:
        """The first link of each item or row after `<!-- navigation -->` is a page under this."""
        for marker, _ in _html(self.document, "<!-- navigation -->"):
            listed = _following(marker, lambda x: isinstance(x, nodes.bullet_list | nodes.table))
            listed["classes"].append("navigation")
            items = listed.findall(lambda x: isinstance(x, nodes.list_item | nodes.row))
            links = (item.next_node(addnodes.pending_xref) for item in items)
            pages = [link["reftarget"] for link in links if link]
            heading = marker.parent[0].astext()
            tree = addnodes.toctree(
                parent=self.env.docname,
                entries=[(None, page) for page in pages],
                includefiles=pages,
                caption=heading,
                rawcaption=heading,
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
            _, name, *link = _parts(heading)
            evidence = nodes.inline("", "", *link, classes=["evidence"])
            title = nodes.title("", "", *name.children, evidence)
            quote.replace_self([first, nodes.admonition("", title, *body, classes=["requirement"])])
        elif first.astext() == "Note (informative).":
            quote.replace_self(nodes.container("", *quote.children, classes=["informative"]))
        elif first.astext() == "Scope:":
            quote.replace_self(nodes.container("", *quote.children, classes=["scope"]))

    def _captions(self) -> None:
        """A line in bold is the caption of the table after it, or of the image before it."""
        for line in list(self.document.findall(lambda x: _only(x, nodes.strong))):
            before, after = line.previous_sibling(), _following(line)
            words = line.next_node(nodes.strong).children
            if _only(before, nodes.image):
                image = before.next_node(nodes.image)
                before.replace_self(nodes.figure("", image, nodes.caption("", "", *words)))
                line.parent.remove(line)
            elif isinstance(after, nodes.table):
                after.insert(0, nodes.title("", "", *words))
                after["classes"].append("captioned")
                line.parent.remove(line)
