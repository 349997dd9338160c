"""Results at each edge of a format, reached through whichever optional inputs a product has."""

from collections.abc import Collection

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.encoding import largest
from stdmm.core.formats import Format
from stdmm.core.operation import is_integer_pair
from stdmm.core.values import whole_units
from stdmm_conformance.generators.hard.parts import (
    Setting,
    Term,
    power,
    spell,
    tensor,
    with_inputs,
)
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.splitmix import Stream


def edges(format: Format, level: int = 0) -> list[tuple[float, int, int, int]]:
    """Each is s * 2^e + n * 2^h, given as (s, e, n, h). 2^h is half a step, so an odd n is a tie.

    They lie in the binade of 2^level, about zero, about the least normal, and about overflow.
    """
    bits, emin, top = format.precision, format.emin, top_exponent(format)
    level, least = min(max(level, emin), top), format.least_exponent - 1
    short = whole_units(largest(format), top - bits) - (2 << bits)
    return [
        *((1.5, level, n, level - bits) for n in (0, 1, -1)),
        *((1, level + 1, n, level - bits) for n in (0, -1)),
        *((0, least, n, least) for n in (0, 1, 3)),
        (1, emin, -1, least),
        *((1, top + 1, n, top - bits) for n in (short - 1, short, short + 1)),
        (1.5, top + 1, 0, top - bits),
    ]


def near_edges(format: Format, level: int = 0) -> Array:
    """The edges, as nearly as binary64 holds them."""
    values = [power(int(s * 2 ** (e - h)) + n, h) for s, e, n, h in edges(format, level)]
    return np.minimum(values, np.finfo(np.float64).max)


def at_edges(stream: Stream, setting: Setting, options: Collection[str]) -> Question:
    """A row for each edge and sign, and for what is not finite. The columns add 0 and ± one bit.

    An addend brings what it can hold of the edge, and the products the rest. Alpha moves the
    products to it: `alpha` has one value, and `alphas` one for each row. With `far`, the products
    bring the edge, and the addend that one bit.
    """
    pair, factor = setting.pair, setting.pair.accumulator
    table = edges(setting.result, min(pair.highest - 1, stream.between(0, 14))) * 2
    s, e, n, h = (np.array(column)[:, None] for column in zip(*table, strict=True))
    sign = np.repeat([1, -1], len(table) // 2)[:, None]
    addend = next((name for name in ("bias", "c") if name in options), None)
    if addend == "c" and is_integer_pair(*pair.formats):
        addend = "bias"
    moved = np.zeros_like(h) + stream.between(-2, 2) * ("alpha" in options)
    if "alphas" in options:
        wanted = h - max(min(pair.highest - setting.result.precision - 1, 0), pair.lowest + 1)
        moved = np.clip(wanted, factor.least_exponent, top_exponent(factor))
    terms = [Term(sign * s, e - moved), Term(sign * n / 2, h + 1 - moved)]
    inputs, beta = {}, stream.choice([-4, 1, 0.5]) if "beta" in options else 1
    if addend and "far" in options:
        bits = np.maximum(h - moved - stream.matrix(h.shape, 2, 110), factor.least_exponent)
        inputs[addend] = tensor(power([0, 1, -1], np.vstack([bits, bits[:4]])), factor)
    elif addend:
        whole = power(power(s, e - h) + n - n % 2, h) * sign
        with np.errstate(over="ignore"):
            whole = whole / beta if addend == "bias" else power(whole, -moved)
        inputs[addend] = tensor(np.vstack([whole, [[0], [1], [-np.inf], [np.nan]]]), factor)
        terms = [Term(sign * (n % 2), h - moved)]
    below = stream.matrix(h.shape, 1, 70) >> stream.matrix(h.shape, 0, 3)
    terms.append(Term(1, np.clip(h - moved - 1 - below, pair.lowest, pair.highest)))
    lines = [np.zeros((count, 2 * len(terms))) for count in (len(table), 3)]
    spell(pair, terms, np.arange(2 * len(terms)).reshape(-1, 2).tolist(), lines)
    lines[1][:, -2:] *= np.array([[0], [1], [-1]]) * ("far" not in options)
    rows, columns = (x[:, lines[1].any(axis=0)] for x in lines)
    special = np.zeros((4, rows.shape[1]))
    if pair.formats[0].nan_code is not None:
        special[:, 0] = np.inf, -np.inf, np.inf, 1
    question = setting.of_values(np.vstack([rows, special]), columns)
    if addend == "c":
        inputs["c"] = tensor(np.broadcast_to(inputs["c"].binary64(), (len(rows) + 4, 3)), factor)
    if "beta" in options:
        inputs["beta"] = tensor(beta, factor)
    if "alpha" in options:
        inputs["alpha"] = tensor(power(1, moved[0]), factor)
    if "alphas" in options:
        inputs["alpha"] = tensor(np.vstack([power(1, moved), [[0], [-1], [1], [1]]]), factor)
    return with_inputs(question, **inputs)
