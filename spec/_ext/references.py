"""The roles that cite a requirement, {req}`BLK-CUT`, and a source, {cite}`blas`."""

from docutils import nodes
from sphinx import addnodes
from sphinx.util.docutils import SphinxRole


class LabelRole(SphinxRole):
    """A link to the label PREFIX-TEXT. A missing label is a warning."""

    def __init__(self, prefix: str, shown: str) -> None:
        self.prefix, self.shown = prefix, shown

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        link = addnodes.pending_xref(
            self.rawtext,
            nodes.inline(text=self.shown.format(self.text)),
            refdoc=self.env.docname,
            refdomain="std",
            reftype="ref",
            reftarget=f"{self.prefix}-{self.text.lower()}",
            refexplicit=True,
            refwarn=True,
        )
        self.set_source_info(link)
        return [link], []
