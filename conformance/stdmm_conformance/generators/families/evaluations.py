"""The functions and the rows in every length, in every pair of formats, and on mixed data."""

import json
from collections.abc import Iterator
from itertools import product
from math import inf, nan
from pathlib import Path

import numpy as np

from stdmm.arrays.codes import to_float
from stdmm.core.encoding import largest
from stdmm.core.formats import BINARY32, Format
from stdmm.core.functions import FUNCTIONS
from stdmm.core.rows import NORMS
from stdmm_conformance.generators.build import Row, codes
from stdmm_conformance.generators.families.functions import (
    BYTES,
    CLASS_FORMATS,
    SOURCES,
    every_kind,
)
from stdmm_conformance.generators.hard import evaluations as hard
from stdmm_conformance.generators.hard.functions import question_of
from stdmm_conformance.generators.hard.parts import answered, fitted, with_attributes, with_inputs
from stdmm_conformance.generators.hard.row_kinds import Inputs, row_question
from stdmm_conformance.generators.large import between
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.operations.records import functions, rows
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import patterned, repeated

SINCE = "1.1"

NEAR_TIES = Path(__file__).parents[1] / "near_ties.json"
_RESULTS = (*CLASS_FORMATS, *BYTES)
_SHAPES = ((1, 1), (1, 13), (7, 1), (17, 35))
_MIXED_SHAPES = ((24, 2), (12, 5), (8, 19), (3, 70))
_FAR_REGIONS = ("wide", "low", "high", "special")
_ALIGNED_SHAPES = ((9, 4), (9, 32), (9, 64), (5, 256), (3, 1024), (67, 16))
_LONG_MIXED = (("middle", (2, 300)), ("anywhere", (3, 300)))
_ROW_SHAPES = (
    *((1 + n % 4, n) for n in (*range(4, 19), 24, 31, 32, 33, 48, 63, 65, 96, 127, 128, 129)),
    *((2, 200), (1, 256), (2, 385), (1, 512), (1, 768), (1, 1025), (1, 2048), (1, 8200)),
    *((4, 259), (3, 2051), (33, 33), (270, 2), (1030, 1)),
)
_CONSTANTS = (0.0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, 10, inf)
_LANE = "One lane, or a tail, takes another path."
_ANY = "Any that mixed random data can show."


def _notables(format: Format) -> list[int]:
    sizes = [0.0, 2.0**format.least_exponent, 1, 2.5, to_float(largest(format)), inf]
    return fitted([nan, *sizes, *(-x for x in sizes)], format).tolist()


def _in_lanes(name: str, format: Format) -> Iterator[Row]:
    """Values that take unlike paths through a function lie side by side, in every lane."""
    least = 2.0**format.least_exponent
    values = [1.7, nan, -0.3, inf, 3 * least, 60_000, 0.01, -0.0, 11, -inf, 1, -100, 5.5]
    words = fitted(values, format).tolist()
    for shape in _SHAPES:
        x = [patterned(format, shape, words[n:], {}) for n in range(0, 2 * FUNCTIONS[name], 2)]
        yield "x".join(map(str, shape)), "FN-VALUE", _LANE, question_of(name, format, *x)
    for number in (1, 3, 4, 7, 9):
        x = [codes(words[n], format) for n in (number, 0, 0)[: FUNCTIONS[name]]]
        yield f"alone-{number}", "FN-VALUE", _LANE, question_of(name, format, *x)


def _beside_constants(name: str, format: Format) -> Iterator[Row]:
    """One operand is the same in every place, as a scalar is that a kernel was chosen for."""
    fault, count = "A kernel for one constant takes a short cut.", FUNCTIONS[name]
    ordinary = between(Stream(name), format, (1, 24), -3, 3).codes[0].tolist()
    words = [*_notables(format), *ordinary]
    for side, (number, value) in product(range(count), enumerate(_CONSTANTS)):
        x = [patterned(format, (1, 41), words[n:] + words[:n], {}) for n in range(count)]
        x[side] = patterned(format, (1, 41), fitted([value], format).tolist(), {})
        yield f"constant-{side}-{number}", "FN-VALUE FN-ZERO", fault, question_of(name, format, *x)


def _of_function(name: str, format: Format) -> Iterator[Row]:
    yield from _in_lanes(name, format)
    if FUNCTIONS[name] > 1:
        yield from _beside_constants(name, format)
        yield "medley", "FN-VALUE FN-ZERO", _ANY, hard.of_several(Stream(name), name, format)
    elif format == BINARY32:
        words = json.loads(NEAR_TIES.read_text(encoding="utf-8"))["functions"][name].split()
        x = codes([int(word, 16) for word in words], format)
        fault = "The formula for one range is a little too rough."
        yield "near-ties", "FN-VALUE", fault, question_of(name, format, x)


def _seeded_rows(stream: Stream, name: str, source: Format, shape: tuple[int, int]) -> Inputs:
    inputs: Inputs = {"x": between(stream, source, shape, -3, 2)}
    for key in {"rms_norm": ["weight"], "layer_norm": ["weight", "bias"]}.get(name, []):
        if stream.between(0, 2):
            inputs[key] = between(stream, source, (1, shape[1]), -2, 1)
    return inputs | ({"eps": 1e-5} if name in NORMS else {})


def _of_rows(name: str, format: Format) -> Iterator[Row]:
    tested = f"{rows.REQUIREMENT[name]} ROW-VALUE"
    for shape in _ROW_SHAPES:
        label = "x".join(map(str, shape))
        inputs = _seeded_rows(Stream(name + label), name, format, shape)
        yield label, tested, _LANE, row_question(name, format, inputs)
    for length, eps in product((1, 2), (0, 1e-5) if name in NORMS else [None]):
        inputs = {"x": codes([*product(_notables(format), repeat=length)], format)}
        question = row_question(name, format, inputs | ({} if eps is None else {"eps": eps}))
        yield (
            f"notables-{length}{'-eps' * bool(eps)}",
            tested,
            "A short row takes a short cut.",
            question,
        )
    for region, shape in (*product(hard.ROW_REGIONS, _MIXED_SHAPES), *_LONG_MIXED):
        label = f"{region}-{shape[1]}"
        yield label, tested, _ANY, hard.of_rows(Stream(name + label), name, format, shape, region)
    for region, shape in product(_FAR_REGIONS, _ALIGNED_SHAPES):
        label = f"{region}-{shape[1]}"
        motif = hard.of_rows(Stream(name + label), name, format, (min(shape[0], 9), 7), region)
        inputs = {
            key: Tensor(repeated(x.codes, shape if key == "x" else (1, shape[1])), x.format)
            for key, x in motif.inputs.items()
            if key != "eps"
        }
        yield label, tested, _LANE, with_inputs(motif, **inputs)


def _tied_means(format: Format) -> Iterator[Row]:
    """In each length, rows whose mean is a tie: a reciprocal or a short quotient may miss it."""
    half = 2.0**-format.precision
    x = np.array([[2 - 4 * half], [2 - 6 * half], [1.75], [1.75 + 2 * half], [1 + 2 * half], [1.5]])
    for length in range(3, 129):
        entries = np.repeat(x, length, axis=1)
        entries[:, :2] = np.hstack([2 * x, 0 * x + length * half])
        question = row_question("mean", format, {"x": entries})
        yield f"mean/tied-{length}/{format.name}", "ROW-SUM ROW-VALUE", "A tie is missed.", question


def _across_formats(source: Format, result: Format) -> Iterator[Row]:
    stream, fault = Stream(f"{source.name}/{result.name}"), "An intermediate format."
    tail = f"/formats/{source.name}/{result.name}"
    for name in functions.NAMES:
        x = [every_kind(stream, source) for _ in range(FUNCTIONS[name])]
        yield name + tail, "FN-FORMATS FN-VALUE", fault, question_of(name, result, *x)
    for name in rows.NAMES:
        question = row_question(name, source, _seeded_rows(stream, name, source, (9, 5)), result)
        yield name + tail, "ROW-FORMATS ROW-VALUE", fault, question
        for region in _FAR_REGIONS if {source, result} <= {*CLASS_FORMATS} else ():
            question = hard.of_rows(Stream(name + region), name, source, (12, 5), region)
            question = with_attributes(question, out_format=result.name)
            yield f"{name}{tail}/{region}", "ROW-FORMATS ROW-VALUE", fault, question


def _in_unlike_formats(result: Format) -> Iterator[Row]:
    """Each operand, weight and bias has each format of the classes beside each other's."""
    counts = {name: FUNCTIONS[name] for name in functions.NAMES} | {"rms_norm": 2, "layer_norm": 3}
    for name, count in counts.items():
        for formats in (x for x in product(CLASS_FORMATS, repeat=count) if len(set(x)) > 1):
            label = f"{name}/unlike/{'+'.join(x.name for x in formats)}/{result.name}"
            stream, fault = Stream(label), "One operand is first cast to another's format."
            x = [between(stream, format, (1, 96), -3, 2) for format in formats]
            if name in NORMS:
                inputs: Inputs = dict(zip(("x", "weight", "bias"), x, strict=False))
                question = row_question(name, formats[0], inputs | {"eps": 1e-5}, result)
                yield label, "ROW-FORMATS ROW-VALUE", fault, question
            else:
                yield label, "FN-FORMATS FN-VALUE", fault, question_of(name, result, *x)


def cases() -> Iterator[Case]:
    """The three formats of the classes share their streams."""
    for names, make in ((functions.NAMES, _of_function), (rows.NAMES, _of_rows)):
        for name, format in product(names, CLASS_FORMATS):
            for label, tested, fault, question in make(name, format):
                yield answered(f"{name}/{label}/{format.name}", tested, fault, question)
    for source, result in product(SOURCES, _RESULTS):
        if source != result and (source in CLASS_FORMATS or result in CLASS_FORMATS[:2]):
            yield from (answered(*row) for row in _across_formats(source, result))
    for result in CLASS_FORMATS:
        yield from (answered(*row) for row in (*_in_unlike_formats(result), *_tied_means(result)))
