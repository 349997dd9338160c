"""A diagram of each profile: one description, drawn as SVG for the pages and TikZ for the PDF."""

from html import escape
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from spec._regions.links import ROOT, link
from spec._regions.typesetting import typeset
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


DRAWINGS = {"exact": _exact, "blocked": _blocked}


def svg(drawing: Drawing) -> str:
    """It has a white ground, so that it can be read on a dark page too."""
    width, height = WIDTH + 12, max(box.y for box in drawing.boxes()) + BOX_HEIGHT / 2 + 14
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-6 -6 {width} {height}" '
        f'width="{width}" font-family="sans-serif" font-size="13" text-anchor="middle">',
        '<marker id="arrow" orient="auto" refX="7" refY="3" markerWidth="7" markerHeight="6">'
        '<path d="M0 0L7 3L0 6z"/></marker>',
        f'<rect x="-6" y="-6" width="{width}" height="{height}" fill="white"/>',
    ]
    for box in drawing.boxes():
        parts.append(
            f'<rect x="{box.x - box.width / 2}" y="{box.y - BOX_HEIGHT / 2}" width="{box.width}" '
            f'height="{BOX_HEIGHT}" rx="4" fill="{"#d6e0f7" if box.shaded else "none"}" '
            'stroke="black"/>'
        )
        parts += [f'<text x="{box.x}" y="{y + 4}">{escape(line)}</text>' for y, line in box.lines()]
    for (x1, y1), (x2, y2) in drawing.arrows():
        parts.append(f'<path d="M{x1} {y1}L{x2} {y2}" stroke="black" marker-end="url(#arrow)"/>')
    return "\n".join([*parts, "</svg>\n"])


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


def _file(profile: str) -> Path:
    return ROOT / f"spec/images/{profile}.svg"


def files() -> dict[Path, str]:
    return {_file(profile): svg(draw()) for profile, draw in DRAWINGS.items()}


def figure(profile: str) -> str:
    image = link(f"The steps of the {profile} profile", _file(profile))
    return f"!{image}\n\n**{typeset(DRAWINGS[profile]().caption)}**\n"
