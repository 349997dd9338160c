"""The committed suite's answers, recomputed by the naive implementation of the standard's text.

It takes a seeded sample of the cases, and of a large case's elements or rows, and leaves out the
longest sums. The C implementation checks every bit of every case.
The functions and row operations are checked in test_evaluation_vectors.py.
"""

import math
import random
from collections import defaultdict
from functools import cache

import naive
import numpy as np
import pytest

from stdmm_conformance.suite.versions import load_suite

TERMS_PER_FAMILY = 25_000
"""Products to recompute, shared equally by a family's cases. Each gets at least one element."""

TERMS_PER_ROUNDING = 3


def family_of(case):
    return case.id.split("/")[0]


def is_sampled(id):
    is_whole = id.startswith(("field/", "examples/", "witnesses/")) or "/stochastic/" in id
    return is_whole or random.Random(id).random() < 0.25


@cache
def families():
    found = defaultdict(list)
    for case in load_suite().cases(wanted=lambda x: not x.record.family, named=is_sampled):
        if case.question.length("K") * case.question.length("T") < 5000:
            found[family_of(case)].append(case)
    return found


def sample(case, shape, terms_each):
    """Indices into an array of this shape: all, or the last and some others."""
    share = TERMS_PER_FAMILY // len(families()[family_of(case)])
    size, most = math.prod(shape), max(share // (terms_each + TERMS_PER_ROUNDING), 1)
    chosen = range(size)
    if size > most:
        chosen = [size - 1, *random.Random(case.id).sample(range(size - 1), most - 1)]
    return [tuple(map(int, np.unravel_index(flat, shape))) for flat in chosen]


def scalar(question, name):
    return question.inputs[name].codes.item() if name in question.inputs else None


def line(question, side, number):
    """A row of the left operand, or a column of the right one."""

    def along_k(name):
        codes = question.inputs[name].codes
        return (codes if side in "ap" else codes.T)[number].tolist()

    if f"{side}_scaled" not in question.attributes:
        return naive.Line(question.inputs[side].format.name, along_k(side))
    element, scale, block = naive.scaled_format(question.attributes[f"{side}_scaled"])
    tensor_scale = scalar(question, f"{side}_tensor_scale")
    return naive.Line(element, along_k(side), scale, block, along_k(f"{side}_scales"), tensor_scale)


def options(question, *names):
    """Those of these attributes that the question has, under naive's names."""
    own = {"out_format": "result", "rounding": "mode", "scale_rule": "rule"}
    return {own.get(n, n): question.attributes[n] for n in names if n in question.attributes}


def random_bits(question):
    """N, and R for each value."""
    if "random" not in question.inputs:
        return None, None
    bits = np.broadcast_to(question.inputs["random"].codes, question.inputs["x"].codes.shape)
    return question.attributes["random_width"], bits


def matmul(case):
    question, shape = case.question, case.expected["d"].shape
    attributes = options(question, "profile", "out_format", "rounding", "saturate", "split")
    for i, j in sample(case, shape, question.inputs["a"].codes.shape[1]):
        inputs = {
            name: naive.Code(tensor.format.name, int(np.broadcast_to(tensor.codes, shape)[i, j]))
            for name, tensor in question.inputs.items()
            if name in ("c", "alpha", "beta", "bias")
        }
        a, b = line(question, "a", i), line(question, "b", j)
        yield "d", (i, j), naive.element(a, b, **inputs, **attributes)


def causal_matmul(case):
    question = case.question
    attributes = options(question, "profile", "out_format", "scale_rule")
    attributes["tensor_scales"] = [scalar(question, f"{side}_tensor_scale") for side in "pv"]
    offset, name = question.attributes.get("offset", 0), question.attributes["scaled"]
    terms = 2 * TERMS_PER_ROUNDING * len(question.inputs["v"].codes)
    for i, j in sample(case, case.expected["d"].shape, terms):
        p, v = line(question, "p", i), line(question, "v", j)
        yield "d", (i, j), naive.causal_element(p, v, offset + i, name, **attributes)


def convert(case):
    question, x = case.question, case.question.inputs["x"]
    attributes, (width, bits) = options(question, "rounding", "saturate"), random_bits(question)
    for index in sample(case, x.codes.shape, 0):
        source = x.format.name, int(x.codes[index])
        pair = width and (width, int(bits[index]))
        code = naive.convert(*source, question.attributes["out_format"], random=pair, **attributes)
        yield "d", index, code


def quantize(case):
    question, x = case.question, case.question.inputs["x"]
    name, g = question.attributes["scaled"], scalar(question, "tensor_scale")
    attributes, (width, bits) = options(question, "rounding", "scale_rule"), random_bits(question)
    if name == "nvfp4":
        if g is None:
            g = naive.quantization.default_tensor_scale(x.format.name, x.codes.tolist())
        yield "tensor_scale", (0, 0), g
    for (i,) in sample(case, x.codes.shape[:1], TERMS_PER_ROUNDING * x.codes.shape[1]):
        pair = width and (width, [bits[i].tolist()])
        [row] = naive.quantize(
            x.format.name, [x.codes[i].tolist()], name, tensor_scale=g, random=pair, **attributes
        )
        yield "elements", i, row.codes
        yield "scales", i, row.scales


RECOMPUTE = {function.__name__: function for function in (matmul, causal_matmul, convert, quantize)}


def differences(case):
    return [
        (case.id, output, index)
        for output, index, codes in RECOMPUTE[case.question.operation](case)
        if case.expected[output][index].tolist() != codes
    ]


@pytest.mark.parametrize("family", families())
def test_the_naive_implementation_gives_the_committed_answers(family):
    assert [found for case in families()[family] for found in differences(case)] == []
