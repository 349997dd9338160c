"""A diagram of each profile: one description, drawn as SVG for the site and TikZ for the PDF."""

from html import escape
from itertools import pairwise
from typing import NamedTuple

from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from stdmm.core.blocked import WINDOW_BITS

WIDTH, BOX_HEIGHT, LINE_HEIGHT = 640, 44, 16
Point = tuple[float, float]


class Box(NamedTuple):
    """Placed by its centre, with y downward. A box that can lose bits is shaded."""

    x: float
    y: float
    width: float
    text: str
    shaded: bool = False

    def lines(self) -> list[tuple[float, str]]:
        """Each line of text, with the y of its middle."""
        lines = self.text.split("\n")
        top = self.y - LINE_HEIGHT * (len(lines) - 1) / 2
        return [(top + LINE_HEIGHT * number, line) for number, line in enumerate(lines)]


class Drawing(NamedTuple):
    """Arrows join each box of a path to the next, which lies to its right or below it."""

    caption: str
    paths: list[list[Box]]

    def boxes(self) -> list[Box]:
        return list(dict.fromkeys(box for path in self.paths for box in path))

    def arrows(self) -> list[tuple[Point, Point]]:
        return [
            ((one.x + one.width / 2, one.y), (two.x - two.width / 2, two.y))
            if one.y == two.y
            else ((one.x, one.y + BOX_HEIGHT / 2), (two.x, two.y - BOX_HEIGHT / 2))
            for path in self.paths
            for one, two in pairwise(path)
        ]


def _ending(x: float, y: float) -> list[Box]:
    return [
        Box(x, y, 100, "epilogue,\nexactly"),
        Box(x, y + 70, 100, "project into\nresult d", True),
    ]


def _exact() -> Drawing:
    products = Box(290, 24, 380, "all K products, exactly")
    total = Box(290, 94, 380, "add exactly, in any order, giving x")
    return Drawing(
        "The exact profile (informative). Only the shaded step can lose bits.",
        [[products, total], [Box(30, 94, 56, "c"), total, *_ending(586, 94)]],
    )


def _blocked() -> Drawing:
    columns = [
        [
            Box(x, 24, 128, f"{name} block:\nexact products"),
            Box(x, 94, 128, f"find E, and cut\n{WINDOW_BITS} bits below it", True),
            Box(x, 164, 128, "add in any order,\ngiving S"),
            Box(x, 234, 128, "add S, round\nto binary32", True),
        ]
        for x, name in ((146, "first"), (298, "each next"), (450, "last"))
    ]
    chain = [Box(30, 234, 56, "c"), *(column[-1] for column in columns), *_ending(588, 234)]
    return Drawing(
        "The blocked profile on narrow operands (informative). The accumulator runs from left to "
        "right, and ends as x. Only the shaded steps can lose bits.",
        [*columns, chain],
    )


def svg(drawing: Drawing) -> str:
    height = max(box.y for box in drawing.boxes()) + BOX_HEIGHT / 2 + 2
    parts = [
        f'<svg class="diagram" viewBox="0 0 {WIDTH} {height}" role="img" '
        f'aria-label="{escape(drawing.caption)}"><marker id="arrow" orient="auto" refX="7" '
        'refY="3" markerWidth="7" markerHeight="6"><path d="M0 0L7 3L0 6z"/></marker>'
    ]
    for box in drawing.boxes():
        parts.append(
            f'<rect class="{"shaded" if box.shaded else "plain"}" x="{box.x - box.width / 2}" '
            f'y="{box.y - BOX_HEIGHT / 2}" width="{box.width}" height="{BOX_HEIGHT}" rx="4"/>'
        )
        parts += [f'<text x="{box.x}" y="{y}">{escape(line)}</text>' for y, line in box.lines()]
    for (x1, y1), (x2, y2) in drawing.arrows():
        parts.append(f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" marker-end="url(#arrow)"/>')
    return "\n".join([*parts, "</svg>"])


def tikz(drawing: Drawing) -> str:
    parts = [r"\begin{tikzpicture}[x=0.64pt, y=-0.64pt, >=latex, font=\sffamily\footnotesize]"]
    for box in drawing.boxes():
        parts.append(
            rf"\draw[rounded corners=2pt, fill=black!{15 if box.shaded else 0}] "
            f"({box.x - box.width / 2}, {box.y - BOX_HEIGHT / 2}) "
            f"rectangle ++({box.width}, {BOX_HEIGHT});"
        )
        parts += [rf"\node at ({box.x}, {y}) {{\strut {line}}};" for y, line in box.lines()]
    parts += [rf"\draw[->] {start} -- {end};" for start, end in drawing.arrows()]
    return "\n".join([*parts, r"\end{tikzpicture}"])


class Diagram(SphinxDirective):
    """The figure of the profile that the argument names."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        drawing = {"exact": _exact, "blocked": _blocked}[self.arguments[0]]()
        html = nodes.raw("", svg(drawing), format="html")
        latex = nodes.raw("", tikz(drawing), format="latex")
        return [nodes.figure("", html, latex, nodes.caption(text=drawing.caption))]
