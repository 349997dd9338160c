"""What the site makes of plain Markdown, on a small source."""

from pathlib import Path

import pytest
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

INDEX = """# Top

## Parts

<!-- navigation -->

- [Clause](clause.md): see [the rule](clause.md#req-a-b)
"""
CLAUSE = """<a id="clause-1"></a>

# Clause

> <a id="req-a-b"></a>**A-B: A title** ([evidence](index.md))
>
> It shall hold.

> **Note (informative).** It does.

> A quotation.

**An example.**

| a |
|---|
| 1 |

It is in [lines 2 to 3](code.py#L2-L3).
"""


@pytest.mark.filterwarnings("ignore:.*myst_parser")
def test_markdown_gets_its_structure(tmp_path):
    for name, text in {"index.md": INDEX, "clause.md": CLAUSE, "code.py": "a\nb\nc\nd\n"}.items():
        (tmp_path / name).write_text(text)
    settings = {"root_doc": "index", "include_patterns": ["*.md"]}
    docs, out = Path(__file__).parents[2] / "docs", tmp_path / "build"
    with docutils_namespace():
        app = Sphinx(tmp_path, docs, out, out, "dummy", settings, None, warningiserror=True)
        app.build()
    assert app.statuscode == 0
    assert app.env.toctree_includes == {"index": ["clause"]}
    page = app.env.get_doctree("clause")
    assert "clause-1" in page.next_node(nodes.section)["ids"]
    box = page.next_node(nodes.admonition)
    assert (box["ids"], box.astext()) == (["req-a-b"], "A-B: A title (evidence)\n\nIt shall hold.")
    assert page.next_node(nodes.container)["classes"] == ["informative"]
    assert [quote.astext() for quote in page.findall(nodes.block_quote)] == ["A quotation."]
    assert page.next_node(nodes.table)[0].astext() == "An example."
    assert page.next_node(nodes.literal_block).astext() == "b\nc"
