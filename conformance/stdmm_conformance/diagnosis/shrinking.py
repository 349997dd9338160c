"""Reducing a failing question to a minimal one that the target still gets wrong."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.running.runner import FAILED, Outcome, run_cases
from stdmm_conformance.running.tally import failure_kind
from stdmm_conformance.targets.base import Target
from stdmm_conformance.targets.reference import REFERENCE

MAX_SECONDS = 2.0


def _with(question: Question, **changes: Array) -> Question:
    inputs = dict(question.inputs)
    for name, codes in changes.items():
        inputs[name] = Tensor(codes.copy(), inputs[name].format, inputs[name].packed_axis)
    return replace(question, inputs=inputs)


def restricted(question: Question, rows: slice, columns: slice) -> Question:
    """The question behind this part of the result. A quantization keeps whole rows."""
    changes = {}
    for name, tensor in question.inputs.items():
        height, width = tensor.codes.shape
        has_rows = name not in ("b", "b_scales", "v") and height > 1
        has_columns = name not in ("a", "a_scales", "p") and question.operation != "quantize"
        keep = (
            rows if has_rows else slice(None),
            columns if has_columns and width > 1 else slice(None),
        )
        changes[name] = tensor.codes[keep]
    if question.operation == "causal_matmul":
        offset = question.attributes["offset"] + (rows.start or 0)
        question = replace(question, attributes={**question.attributes, "offset": offset})
    return _with(question, **changes)


def one_element(question: Question, index: tuple[int, int]) -> Question:
    """The question behind one element of the result."""
    return restricted(question, slice(index[0], index[0] + 1), slice(index[1], index[1] + 1))


def _along_k(question: Question, kept: Array) -> Question | None:
    """Only these indices of K, unless that would move an element away from its scale's block."""
    changes = {"a": question.inputs["a"].codes[:, kept], "b": question.inputs["b"].codes[kept]}
    for side, axis in (("a", 1), ("b", 0)):
        if name := question.attributes.get(f"{side}_scaled"):
            block = scaled_format_named(name).block
            blocks = kept[::block] // block
            if not np.array_equal(np.repeat(blocks, block)[: kept.size], kept // block):
                return None
            changes[f"{side}_scales"] = question.inputs[f"{side}_scales"].codes.take(blocks, axis)
    return _with(question, **changes)


def _simpler_products(question: Question) -> Iterator[Question]:
    for name in ("bias", "beta", "alpha", "c", "a_tensor_scale", "b_tensor_scale"):
        if name in question.inputs:
            inputs = {other: x for other, x in question.inputs.items() if other != name}
            yield replace(question, inputs=inputs)
    a, b = question.inputs["a"].codes, question.inputs["b"].codes
    indices = np.arange(a.shape[1])
    sizes = [1 << bit for bit in reversed(range(max(indices.size - 1, 0).bit_length()))]
    stretches = (indices // size == n for size in sizes for n in range(-(-indices.size // size)))
    for gone in stretches:
        if shorter := _along_k(question, indices[~gone]):
            yield shorter
        if a[:, gone].any() or b[gone].any():
            yield _with(question, a=a * ~gone, b=b * ~gone[:, None])


def _simpler(outcome: Outcome) -> Iterator[Question]:
    question = outcome.case.question
    rows, columns = next(iter(question.outputs().values()))[1]
    if question.operation == "quantize":
        columns = 1
    if outcome.comparison is not None and rows * columns > 1:
        yield one_element(question, outcome.comparison.first.index)
    # A fault that shows only at some shapes needs its neighbours.
    for half in (slice(0, rows // 2), slice(rows // 2, rows)) if rows > 1 else ():
        yield restricted(question, half, slice(None))
    for half in (slice(0, columns // 2), slice(columns // 2, columns)) if columns > 1 else ():
        yield restricted(question, slice(None), half)
    if question.operation == "matmul":
        yield from _simpler_products(question)


def shrink(outcome: Outcome, target: Target) -> Outcome:
    """A failure of the same kind, with as little left in it as a few seconds allow."""
    deadline = time.monotonic() + MAX_SECONDS
    candidates = _simpler(outcome)
    while time.monotonic() < deadline and (question := next(candidates, None)):
        case = replace(outcome.case, question=question, expected=REFERENCE.answer(question))
        tried = next(run_cases(target, [case]))
        if tried.status == FAILED and failure_kind(tried) == failure_kind(outcome):
            outcome, candidates = tried, _simpler(tried)
    return outcome
