"""Operands with a property of the whole matrix, for which a library may have a short cut."""

from collections.abc import Callable, Collection

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.generators.hard.parts import Setting, dense, power
from stdmm_conformance.generators.hard.sizes import with_options
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import repeated


def _few_bits(x: Array, bits: int) -> Array:
    fractions, exponents = np.frexp(x)
    return power(np.trunc(power(fractions, bits)), exponents - bits)


def _diagonal(x: Array, offset: int) -> Array:
    return np.eye(len(x), x.shape[1], offset)


def _two_of_four(x: Array) -> Array:
    rows, lanes = np.indices(x.shape)
    return np.where((lanes + rows) % 4 < 2, x, 0)


def _with_gaps(x: Array) -> Array:
    """Every third line is zero, and so are the first 32 lanes of the next."""
    rows, lanes = np.indices(x.shape)
    return np.where((rows % 3 == 0) | (rows % 3 == 1) & (lanes < 32), 0, x)


STRUCTURES: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "gram": lambda a, b: (a, a),
    "square": lambda a, b: (a, a.T),
    "zero": lambda a, b: (0 * np.abs(a), np.where(_diagonal(b, 3), np.inf, b)),
    "identity": lambda a, b: (np.eye(*a.shape), np.where(_diagonal(b, 14), np.inf, b)),
    "triangle": lambda a, b: (np.tril(a), np.where(_diagonal(b, 14), np.inf, b)),
    "sparse": lambda a, b: (_two_of_four(a), np.where(_diagonal(b, 14), np.nan, b)),
    "equal-lines": lambda a, b: (a[[0] * len(a)], b),
    "positive": lambda a, b: (np.abs(a), np.abs(b)),
    "whole": lambda a, b: (np.trunc(a * 64), np.trunc(b * 64)),
    "powers": lambda a, b: (_few_bits(a, 1), b),
    "signs": lambda a, b: (np.sign(np.trunc(a)), b),
    "ones": lambda a, b: (np.ones(a.shape), b),
    "constant-lines": lambda a, b: (a[:, [0] * a.shape[1]], b),
    "negative": lambda a, b: (-np.abs(a), np.abs(b)),
    "gaps": lambda a, b: (_with_gaps(a), np.where(_diagonal(b, 3), np.inf, b)),
    "short": lambda a, b: (_few_bits(a, 3), _few_bits(b, 1)),
}
"""Each makes A's rows and B's columns. What is not finite shows a zero that was skipped."""


def structured(
    stream: Stream, setting: Setting, name: str, side: str, options: Collection[str]
) -> Question:
    """A square product, with the structure on this side. Its optional inputs have no symmetry."""
    size = 16 if name in ("square", "identity", "triangle", "sparse") else 8
    shape = size, size if size == 16 else 40
    lines = (repeated(dense(stream, x, (3, 7), 6, 16), shape) for x in setting.pair.formats)
    rows, columns = STRUCTURES[name](*lines)
    if any(format.nan_code is None for format in setting.pair.formats):
        columns = np.where(np.isfinite(columns), columns, 1)
    question = setting.of_values(*(rows, columns)[:: 1 if side == "a" else -1])
    tile = question.restricted(slice(3), slice(3))
    given = with_options(stream, setting, tile, options, False).inputs
    inputs = dict(question.inputs)
    for key in sorted(given.keys() - inputs.keys()):
        first, second = (size if count > 1 else 1 for count in given[key].codes.shape)
        inputs[key] = Tensor(repeated(given[key].codes, (first, second)), given[key].format)
    return Question(question.operation, question.attributes, inputs)
