"""The bins of conversion and of quantization."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.formats import BINARY32, Format, format_named
from stdmm.core.scaling import NVFP4, scaled_format_named
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.suite.bins.group import Group, distinct
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import Requests

_SHAPES = {
    "many rows": lambda rows, length: rows > 1024,
    "long row": lambda rows, length: length > 16_384,
    "one value a row": lambda rows, length: length == 1,
    "odd length": lambda rows, length: length > 32 and length % 2 == 1,
}


def _ties(format: Format) -> Array:
    """The midpoints between the format's finite magnitudes."""
    values = Encoded(np.arange(format.largest_rank + 1, dtype=np.uint8), format).binary64()
    return (values[1:] + values[:-1]) / 2


def _shapes(cases: Sequence[Case]) -> Group:
    shapes = {x.question.inputs["x"].codes.shape for x in cases}
    return Group("shapes", _SHAPES, (x for x in _SHAPES for y in shapes if _SHAPES[x](*y)))


def conversion(requests: Requests, cases: Sequence[Case]) -> Iterator[Group]:
    """Every 16-bit code; and in binary32, every tie alone and with each single lower bit."""
    ranks = defaultdict(set)
    for question in (case.question for case in cases):
        x, form = question.inputs["x"], (question.destination, question.attributes["saturate"])
        codes = x.codes if x.format.bits == 16 else x.codes & (x.format.sign_mask - 1)
        ranks[x.format.name, *form].update(np.unique(codes).tolist())
    forms = list(product(requests.results, (False, True)))
    narrow = [(x, *form) for (x,) in requests.operands for form in forms if x != "binary32"]
    yield Group("every 16-bit code", narrow, (x for x in narrow if len(ranks[x]) == 1 << 16))
    wanted: list[tuple[str, bool, int]] = []
    for result, saturate in forms:
        format = format_named(result)
        steps = [sign << bit for bit in range(23 - format.precision) for sign in (1, -1)]
        ties = _ties(format).astype(np.float32).view(np.uint32).tolist()
        wanted += [(result, saturate, tie + step) for tie in ties for step in (0, *steps)]
    yield Group(
        "ties by sticky bit", wanted, (x for x in wanted if x[2] in ranks["binary32", *x[:2]])
    )
    yield _shapes(cases)


def quantization(requests: Requests, cases: Sequence[Case]) -> Iterator[Group]:
    """From each source: every lane's part in the scale, every code that results, and every tie."""
    scaled = scaled_format_named(requests.results[0])
    ties, filled = _ties(scaled.element), defaultdict[str, set[Hashable]](set)
    for case in cases:
        x, answer = case.question.inputs["x"], case.expected
        values = np.pad(x.binary64(), ((0, 0), (0, -x.codes.shape[1] % scaled.block)))
        blocks, source = values.reshape(-1, scaled.block), x.format.name
        sizes, special = np.abs(blocks), ~np.isfinite(blocks)
        lanes, greatest = np.arange(scaled.block), sizes.max(axis=1, keepdims=True)
        with np.errstate(all="ignore"):
            # It alone is in the highest binade, so leaving it out would change the scale.
            high = sizes >= np.ldexp(0.5, np.frexp(greatest)[1])
            alone = high & (high.sum(axis=1, keepdims=True) == 1) & np.isfinite(greatest)
            units = Encoded(answer["scales"], scaled.scale).binary64().reshape(-1, 1)
            if "tensor_scale" in answer:
                units = units * Encoded(answer["tensor_scale"], BINARY32).binary64()
            filled["element ties"] |= distinct(np.isin(sizes / units, ties), source, sizes / units)
        filled["greatest in lanes"] |= distinct(alone, source, lanes, blocks > 0)
        alone = special & (special.sum(axis=1, keepdims=True) == 1)
        filled["not finite in lanes"] |= distinct(alone, source, lanes, np.isnan(blocks))
        for name in ("scales", "elements"):
            filled[name] |= {(source, code) for code in np.unique(answer[name]).tolist()}
    sources, element = [x for (x,) in requests.operands], scaled.element
    scales = range(1, 127) if scaled == NVFP4 else range(255 - top_exponent(element))
    ranks = range(element.largest_rank + 1)
    wanted = {
        "greatest in lanes": product(sources, range(scaled.block), (True, False)),
        "not finite in lanes": product(sources, range(scaled.block), (True, False)),
        "scales": product(sources, [*scales, scaled.scale.nan_code]),
        "elements": product(sources, [x | sign for x in ranks for sign in (0, element.sign_mask)]),
        "element ties": product(sources, ties.tolist()),
    }
    yield from (Group(name, bins, filled[name]) for name, bins in wanted.items())
    yield _shapes(cases)
