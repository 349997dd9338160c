"""Shows the lines of source to which a link such as `file.py#L10-L20` points on a git host."""

import re
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx


def show_lines(app: Sphinx, doctree: nodes.document) -> None:
    for link in list(doctree.findall(addnodes.download_reference)):
        if lines := re.fullmatch(r"lines (\d+) to (\d+)", link.astext()):
            _, file = app.env.relfn2path(link["reftarget"])
            first, last = map(int, lines.groups())
            source = "\n".join(Path(file).read_text("utf-8").splitlines()[first - 1 : last])
            block = nodes.literal_block(source, source, language="python", linenos=True)
            block["classes"], block["highlight_args"] = ["listing"], {"linenostart": first}
            link.parent.parent.insert(link.parent.parent.index(link.parent) + 1, block)
