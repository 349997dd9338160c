"""The order of a sum, as a tree.

With two huge terms that cancel and all others tiny, the result counts the terms that join after
those two have met. That is the size of the rest of the tree, and these sizes fix the tree.
"""

from itertools import groupby

import numpy as np

from stdmm.arrays.codes import Encoded
from stdmm_conformance.hardware import probes
from stdmm_conformance.identify.blackbox import BlackBox

Tree = int | tuple["Tree", ...]
"""An index k, with -1 for c; or terms that are added at once, the largest first."""
ADDEND = -1


class _NoTreeError(Exception):
    """The counts fit no tree."""


def leaves(tree: Tree) -> list[int]:
    """The terms, in the order that they are written."""
    return [tree] if isinstance(tree, int) else [k for child in tree for k in leaves(child)]


def _rank(tree: Tree) -> tuple[int, int]:
    return -len(leaves(tree)), min(leaves(tree))


def _meeting_sizes(box: BlackBox, length: int, first: int, others: list[int]) -> list[float]:
    """For each other term, how many terms the sum holds in which it meets the first."""
    kinds = np.ones((len(others), length + 1), int)
    kinds[:, ADDEND] = box.setting.has_addend
    kinds[:, first] = 2
    kinds[np.arange(len(others)), others] = -2
    batch, tiny = probes.masked(box.setting, kinds)
    survivors = Encoded(box.results(batch), box.setting.result).binary64() / tiny
    return list(length + box.setting.has_addend - survivors)


def _grow(box: BlackBox, length: int, terms: list[int]) -> tuple[Tree, float]:
    """The tree over these terms, and the measured size of its root, which may hold more."""
    tree: Tree = terms[0]
    size, others = 1.0, terms[1:]
    if not others:
        return tree, size
    met = sorted(zip(_meeting_sizes(box, length, terms[0], others), others, strict=True))
    for outer, pairs in groupby(met, key=lambda pair: pair[0]):
        joining = [k for _, k in pairs]
        if size != len(leaves(tree)) or not outer >= size + len(joining):
            raise _NoTreeError
        branch, inner = _grow(box, length, joining)
        if inner not in (outer, len(joining)):
            raise _NoTreeError
        children = [tree, *(branch if inner == outer and isinstance(branch, tuple) else [branch])]
        tree, size = tuple(sorted(children, key=_rank)), outer
    return tree, size


def measure_tree(box: BlackBox, length: int) -> Tree | None:
    """The tree of the target's sum, or None if the range is too short or no term is lost."""
    terms = [*range(length), *([ADDEND] if box.setting.has_addend else [])]
    try:
        tree, size = _grow(box, length, terms)
    except _NoTreeError:
        return None
    return tree if size == len(terms) else None


def _listed(items: list[Tree], joint: str) -> str:
    """With the middle of each long, evenly spaced run of indices left out."""
    words = []
    for at, item in enumerate(items):
        near = [x for x in items[max(at - 2, 0) : at + 2] if isinstance(x, int) and x != ADDEND]
        if len(near) < 4 or len(set(np.diff(near))) > 1:
            words.append(f"({written(item)})" if _is_chain(item) else written(item))
        elif words[-1] != "...":
            words.append("...")
    return joint.join(words)


def _is_chain(tree: Tree) -> bool:
    return isinstance(tree, tuple) and len(tree) == 2


def written(tree: Tree) -> str:
    """The tree as text: `+` adds from the left and rounds; terms in brackets are added at once."""
    if isinstance(tree, int):
        return "c" if tree == ADDEND else f"p{tree}"
    if len(tree) > 2:
        return f"[{_listed(list(tree), ', ')}]"
    later: list[Tree] = []
    while isinstance(tree, tuple) and len(tree) == 2:
        tree, last = tree
        later.insert(0, last)
    return _listed([tree, *later], " + ")
