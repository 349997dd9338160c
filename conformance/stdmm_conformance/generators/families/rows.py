"""The row operations of clause 16."""

from collections.abc import Iterator
from itertools import chain, permutations, product
from math import inf, nan

import numpy as np

from stdmm.arrays.codes import to_float
from stdmm.core.encoding import largest
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, BINARY64, E4M3, Format
from stdmm.core.rows import NORMS, SOFTMAXES
from stdmm_conformance.generators.build import Row, codes, values
from stdmm_conformance.generators.families.functions import BYTES, RESULTS, SOURCES, by_class
from stdmm_conformance.generators.hard.functions import rounded
from stdmm_conformance.generators.hard.parts import answered
from stdmm_conformance.generators.hard.row_kinds import KINDS, Inputs, row_question
from stdmm_conformance.generators.large import between
from stdmm_conformance.operations.drawing import Shape, special_codes, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.records.rows import NAMES, REQUIREMENT
from stdmm_conformance.operations.registry import operation_named
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import patterned

SINCE = "1.1"

_SHAPES = ((3, 7), (16, 64), (9, 1), (131, 3), (5, 257), (1, 4099), (2, 0), (2, 1024))
_LONG = 1 << 16
_INEXACT = "Too little precision."


def _random(stream: Stream, name: str, format: Format, shape: Shape, turn: int) -> Inputs:
    """Ordinary values. Successive turns have both optional inputs, neither, and each alone."""
    inputs: Inputs = {"x": between(stream, format, shape, -4, 3)}
    optional = [("weight", "bias"), (), ("weight",), ("bias",)][turn % 4]
    for key in (x for x in optional if x in operation_named(name).inputs):
        inputs[key] = between(stream, format, (1, shape[1]), -2, 1)
    return inputs | ({"eps": (1e-5, 1e-6, 0.25)[turn % 3]} if name in NORMS else {})


def _specials(format: Format) -> Tensor:
    """Each value that is not finite in each place, and rows of zeros and of extremes."""
    top, least = to_float(largest(format)), 2.0**format.least_exponent
    rows = [[*(1, 2)[:at], x, *(1, 2)[at:]] for x in (nan, inf, -inf) for at in range(3)]
    rows += [[inf, 1, -inf], [-inf, nan, inf], [-inf] * 3, [inf] * 3, [-0.0] * 3, [top] * 3]
    rows += [[-least, 0, 0], [top, top, -top], [1, -1, -0.0]]
    found = rounded(rows, format).codes
    found[:3][found[:3] == format.nan_code] = special_codes(format)[3:6]
    return codes(found, format)


def _special_factors(name: str) -> Inputs:
    """Each weight with each bias, on a numerator of each sign and on one that is zero."""
    biases = (1, inf, -inf, nan) if name == "layer_norm" else (0,)
    x, weight, bias = zip(*product((-1, 0, 1), (inf, -inf, nan, -0.0), biases), strict=True)
    return {"x": [x, [0] * len(x)], "weight": weight} | ({"bias": bias} if biases[1:] else {})


def _long(name: str, format: Format) -> Tensor | None:
    """One row of 65,536 entries, whose small terms a running sum loses."""
    big, least = 2.0 ** (top_exponent(format) - 1), 2.0**format.least_exponent
    if name == "mean":
        # The mean is a tie and a little more. Even in binary16, that takes over 53 bits.
        repeat, others = [big, big * (1 + 2.0 ** (1 - format.precision))], {0: least, 2: 2 * big}
    elif name in ("softmax", "logsumexp"):
        repeat, others = [-16.75], {0: 0.0}
    else:
        return None
    usual, rest = (rounded(x, format).codes[0].tolist() for x in (repeat, [*others.values()]))
    return patterned(format, (1, _LONG), usual, dict(zip(others, rest, strict=True)))


def _each_place(name: str, format: Format) -> Inputs:
    """An entry that is not finite, and one that outweighs the rest, in each place of a row."""
    length = 35
    x = np.tile(np.resize([0.5, -1.25, 3, 0.375, -2, 1, 0.75], length), (2 * length, 1))
    np.fill_diagonal(x, [inf, nan, -inf])
    np.fill_diagonal(x[length:], 2.0 ** (top_exponent(format) - 1))
    return {"x": x} | ({"eps": 1e-5} if name in NORMS else {})


def _far_apart(format: Format) -> Inputs:
    """Entries that act on each other from the two ends of a row of many tiles."""
    big = 2.0 ** (top_exponent(format) - 1)
    x = np.tile(np.resize([1, 1 + 2.0 ** (1 - format.precision), 1, 1, 1, 1, 1], 1100), (4, 1))
    x[:, [5, -3]] = [[big, -big], [inf, -inf], [1, nan], [1, 100]]
    return {"x": x}


def _in_class(name: str, format: Format) -> Iterator[Row]:
    stream, own = Stream(f"rows/{name}/{format.name}"), REQUIREMENT[name]
    for turn, shape in enumerate(_SHAPES):
        question = row_question(name, format, _random(stream, name, format, shape, turn))
        yield "x".join(map(str, shape)), f"{own} ROW-VALUE", _INEXACT, question
    specials = row_question(name, format, {"x": _specials(format)})
    yield "specials", f"{own} ROW-ZERO", "A wrong special case, or sign of zero.", specials
    if name in NORMS:
        # With an eps of 0, a sum that took these for zeros would give NaN as well.
        specials = row_question(name, format, {"x": _specials(format), "eps": 0.25})
        yield "specials-with-eps", f"{own} ROW-EPS", "A NaN or an infinity is left out.", specials
        factors = row_question(name, format, _special_factors(name))
        yield "factors", f"{own} ROW-ZERO", "A weight or a bias spoils its neighbours.", factors
    places = row_question(name, format, _each_place(name, format))
    yield "places", f"{own} ROW-VALUE", "A lane, or the tail, is left out.", places
    far_apart = row_question(name, format, _far_apart(format))
    yield "far-apart", f"{own} ROW-VALUE", "Too little passes from tile to tile.", far_apart
    if name in SOFTMAXES:
        yield "finite-masks", own, "The greatest entry is found roughly.", _masked(name, format)
    for kind in (x for x in KINDS if name in x.operations):
        question = row_question(name, format, kind.build(stream, format))
        yield kind.name, f"{own} {kind.requirement}", kind.fault, question
    if (x := _long(name, format)) is not None:
        question = row_question(name, format, {"x": x})
        yield "long", f"{own} ROW-VALUE", "Small terms are lost.", question


def _mixed(number: int, name: str) -> Iterator[Question]:
    """Narrowing, widening, and each of the other formats in turn."""
    stream = Stream(f"rows/{name}/mixed")
    pairs = [(BINARY32, BFLOAT16), (BINARY32, BINARY16), (BFLOAT16, BINARY32)]
    for source, result in [*pairs, (SOURCES[number], RESULTS[number % len(RESULTS)])]:
        inputs = _random(stream, name, SOURCES[(number + 3) % len(SOURCES)], (4, 19), 0)
        inputs["x"] = between(stream, source, (4, 19), -4, 3)
        yield row_question(name, source, inputs, result)


def _further() -> Iterator[Row]:
    """Worked examples that lie in no class, and what only a narrow result shows."""
    tie = {"x": [1, 1], "weight": values([259, 259])}
    for label, eps in (("zero", -0.0), ("binary64", 2.0**-200)):
        question = row_question("rms_norm", BFLOAT16, tie | {"eps": values(eps, BINARY64)})
        yield f"rms_norm/eps/{label}", "ROW-EPS ROW-FORMATS", "eps is rounded.", question
    question = row_question("log_softmax", BFLOAT16, {"x": [[0, -inf], [0, -512]]}, E4M3)
    yield "log_softmax/no-infinity", "ROW-SOFTMAX ROW-FORMATS", "It saturates.", question
    question = row_question("softmax", BFLOAT16, {"x": [[0] * 1024, [0] * 1023 + [-1]]}, E4M3)
    yield "softmax/exact-tie", "ROW-SOFTMAX ROW-FORMATS", "A tie is broken wrongly.", question


def _masked(name: str, format: Format) -> Question:
    """The least finite value as a mask, in each place, beside large and unequal entries."""
    mask, top = -to_float(largest(format)), top_exponent(format)
    rows = [[mask, sign * 2.0**n, sign * 2.0 ** (n + 1)] for sign in (1, -1) for n in (3, top // 2)]
    return row_question(name, format, {"x": [list(x) for row in rows for x in permutations(row)]})


def _beyond_range() -> Iterator[Row]:
    """Results that overflow and underflow with each sign, in each format of 8 bits."""
    sizes = [2.0**20, -(2.0**20), 2.0**-30, -(2.0**-30)]
    for name, result in product(NAMES, BYTES):
        inputs: Inputs = {"x": [[x, x] for x in sizes] + [[0, x] for x in (*sizes, 30)]}
        if name in NORMS:
            inputs = {"x": [[1, -1, 1, -1], [-1, 1, -1, 1]], "weight": sizes}
        question = row_question(name, BFLOAT16, inputs, result)
        tested = f"{REQUIREMENT[name]} ROW-FORMATS ROW-ZERO"
        yield f"{name}/beyond-range/{result.name}", tested, "A NaN is taken for a -0.", question


def _in_fnuz() -> Iterator[Row]:
    """Rows of the formats whose NaN has the code that -0 has in others."""
    for name, format in product(NAMES, (x for x in BYTES if not x.has_negative_zero)):
        question = row_question(name, format, {"x": [[1, nan, 2], [0, -1, 1], [0, 0, 0]]})
        tested = f"{REQUIREMENT[name]} ROW-FORMATS"
        yield f"{name}/bytes/{format.name}", tested, "A NaN is taken for a -0.", question


def cases() -> Iterator[Case]:
    """Every row operation."""
    smoke = ("3x7", "specials", "ties")
    yield from by_class(NAMES, _in_class, smoke, _mixed, "ROW-FORMATS ROW-VALUE")
    yield from (answered(*row) for row in chain(_further(), _beyond_range(), _in_fnuz()))
