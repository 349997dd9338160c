"""What a git host would show wrongly in a Markdown file: dead links, raw markup and mathematics.

A link with the title "figure" repeats numbers, which have to stand in the section that it names.
"""

import re
from functools import cache
from itertools import pairwise, takewhile
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

PLAIN = MarkdownIt("commonmark").enable("table")
PARSER = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin)
PARSER.use(anchors_plugin, max_level=6)
# A directive, a target, a definition, a broken table, a role, a substitution, a broken link.
RAW = re.compile(r"^(:::|\(\S+\)=$|: |\|.*\|$)|\{[\w:-]+\}`|\{\{.*\}\}|\]\[\w", re.MULTILINE)
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@cache
def parsed(page):
    return SyntaxTreeNode(PARSER.parse(page.read_text(encoding="utf-8")))


def words(node):
    """What a reader sees: no address of a link, and no comment."""
    return " ".join(x.content for x in node.walk() if not x.children and "html" not in x.type)


@cache
def anchors(page):
    """Each heading's slug and each `<a id>`, with the top-level block that has it."""
    found = {}
    for block in parsed(page).children:
        for node in block.walk():
            if node.type == "heading":
                found[node.attrs["id"]] = block
            elif "html" in node.type:
                found |= dict.fromkeys(re.findall(r'<a id="([^"]+)"', node.content), block)
    return found


def section(page, fragment):
    """The blocks from an anchor to the next heading that is not under it."""
    blocks = parsed(page).children
    if not fragment:
        return blocks
    first, *rest = blocks[blocks.index(anchors(page)[fragment]) :]
    if not words(first).strip():  # An anchor that stands alone names what follows it.
        first, *rest = rest
    level = first.tag if first.type == "heading" else "h6"
    return [first, *takewhile(lambda x: x.type != "heading" or x.tag > level, rest)]


def has_anchor(file, fragment):
    if file.suffix == ".md":
        return fragment in anchors(file)
    lines = re.fullmatch(r"(?:L\d+-)?L(\d+)", fragment)
    return lines and int(lines[1]) <= len(file.read_bytes().splitlines())


def link_faults(page, link):
    address = link.attrs.get("href", link.attrs.get("src"))
    scheme, _, path, _, fragment = map(unquote, urlsplit(address))
    if scheme:
        return
    file = (page.parent / path).resolve() if path else page
    if not file.exists():
        yield f"{address}: no such file"
    elif fragment and not has_anchor(file, fragment):
        yield f"{address}: no such anchor"
    elif link.attrs.get("title") == "figure":
        source = NUMBER.findall(" ".join(map(words, section(file, fragment))))
        if not (numbers := NUMBER.findall(words(link))):
            yield f"{address}: the figure has no number"
        yield from (f"{x} does not stand in {address}" for x in numbers if x not in source)


def emphases(parser, text):
    return sum(token.type == "em_open" for token in parser.parseInline(text)[0].children)


def inline_faults(inline):
    leaves = [node for node in inline.walk() if not node.children]
    stand_ins = {"softbreak": "\n", "code_inline": "`", "math_inline": "$"}
    text = "".join(stand_ins.get(node.type, node.content) for node in leaves)
    if raw := RAW.search(text):
        yield f"raw markup: {text[raw.start() :][:60]!r}"
    # GitHub reads a paragraph as Markdown first, and looks for formulas in what is left.
    for before, node in pairwise(leaves):
        joined = node.type == "math_inline" and node.previous_sibling is before
        if joined and before.type == "text" and before.content[-1:] not in " (":
            yield f"${node.content}$ needs a space or a bracket before it"
    if "$" in text and emphases(PLAIN, inline.content) != emphases(PARSER, inline.content):
        yield f"emphasis breaks a formula: put a space after each _ in {inline.content[:60]!r}"


def faults(page):
    for node in parsed(page).walk():
        if node.type in ("link", "image"):
            yield from link_faults(page, node)
        elif node.type == "inline":
            yield from inline_faults(node)
        elif node.type == "fence" and node.info.startswith("{"):
            yield f"the directive {node.info}"
        elif node.type.startswith("math") and re.search(r"\\[^A-Za-z\s]", node.content):
            yield f"Markdown takes an escape out of {node.content!r}: use a ```math block"
