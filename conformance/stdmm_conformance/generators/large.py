"""Products whose inputs are stored as a seed or a pattern."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from stdmm.core.encoding import encode
from stdmm.core.formats import Format
from stdmm.core.values import finite
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.operations.drawing import Shape, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import patterned, seeded

Size = tuple[int, int, int]
"""M, N and K."""


def between(stream: Stream, format: Format, shape: Shape, low: int, high: int) -> Tensor:
    """Random values of both signs, from 2^low to 2^high as far as the format goes."""
    ends = (min(max(end, format.least_exponent), top_exponent(format)) for end in (low, high))
    first, last = (encode(finite(1, end), format) for end in ends)
    return seeded(format, shape, stream.word(), first, last)


def seeded_product(stream: Stream, pair: Pair, profile: str, size: Size, reach: int) -> Question:
    """Elements within 2^±reach. Every scale differs."""
    rows, columns, length = size
    blank = pair.question(np.zeros((rows, length)), np.zeros((columns, length)), profile)
    inputs = {}
    for name, tensor in blank.inputs.items():
        own = 1 if name.endswith("scales") else reach
        inputs[name] = between(stream, tensor.format, tensor.codes.shape, -own, own)
    return replace(blank, inputs=inputs)


def with_patterns(blank: Question, **sides: tuple[list[int], Mapping[int, int]]) -> Question:
    """Each side repeats its codes, but for the exceptions. Its scales stay as its first one."""
    inputs = dict(blank.inputs)
    for name, (repeat, others) in sides.items():
        inputs[name] = patterned(inputs[name].format, inputs[name].codes.shape, repeat, others)
        if scales := inputs.get(f"{name}_scales"):
            constant = [int(scales.codes[0, 0])]
            inputs[f"{name}_scales"] = patterned(scales.format, scales.codes.shape, constant, {})
    return replace(blank, inputs=inputs)
