"""Reducing a failing question to a minimal one that the target still gets wrong."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations.question import Question
from stdmm_conformance.running.runner import FAILED, Outcome, run_cases
from stdmm_conformance.running.tally import failure_kind
from stdmm_conformance.targets.base import Target
from stdmm_conformance.targets.reference import REFERENCE

MAX_SECONDS = 2.0


def _along_k(question: Question, kept: Array) -> Question | None:
    """Only these indices of K, unless that would move an element away from its scale's block."""
    changes = {}
    for name, tensor in question.inputs.items():
        for place, axis in enumerate(question.record.inputs[name].axes):
            letter, _, scaled = axis.partition("/")
            if letter == "K":
                block = scaled_format_named(question.attributes[scaled]).block if scaled else 1
                blocks = kept[::block] // block
                if not np.array_equal(np.repeat(blocks, block)[: kept.size], kept // block):
                    return None
                changes[name] = tensor.codes.take(blocks, place)
    return question.with_codes(**changes)


def _fewer_terms(question: Question) -> Iterator[Question]:
    """The question with a stretch of K left out, or else made zero. The longest come first."""
    inputs = question.record.inputs.items()
    places = {name: x.axes.index("K") for name, x in inputs if x.operand and "K" in x.axes}
    indices = np.arange(question.length("K"))
    sizes = [1 << bit for bit in reversed(range(max(indices.size - 1, 0).bit_length()))]
    stretches = (indices // size == n for size in sizes for n in range(-(-indices.size // size)))
    for gone in stretches:
        if shorter := _along_k(question, indices[~gone]):
            yield shorter
        zeroed = {
            name: question.inputs[name].codes * np.expand_dims(~gone, 1 - place)
            for name, place in places.items()
        }
        if any((codes != question.inputs[name].codes).any() for name, codes in zeroed.items()):
            yield question.with_codes(**zeroed)


def _simpler(outcome: Outcome) -> Iterator[Question]:
    question = outcome.case.question
    rows, columns = question.length("M"), question.length("N")
    if outcome.comparison is not None and rows * columns > 1:
        first = outcome.comparison.first
        element = question.one_element(first.output, first.index)
        if element.length("M") * element.length("N") < rows * columns:
            yield element
    # A fault that shows only at some shapes needs its neighbours.
    for half in (slice(0, rows // 2), slice(rows // 2, rows)) if rows > 1 else ():
        yield question.restricted(half, slice(None))
    for half in (slice(0, columns // 2), slice(columns // 2, columns)) if columns > 1 else ():
        yield question.restricted(slice(None), half)
    given = {*question.inputs, *question.attributes}
    for name, input in reversed(list(question.record.inputs.items())):
        if name in question.inputs and not input.operand and input.needed_with not in given:
            yield replace(question, inputs={k: x for k, x in question.inputs.items() if k != name})
    yield from _fewer_terms(question)


def shrink(outcome: Outcome, target: Target) -> Outcome:
    """A failure of the same kind, with as little left in it as a few seconds allow."""
    deadline = time.monotonic() + MAX_SECONDS
    candidates = _simpler(outcome)
    while time.monotonic() < deadline and (question := next(candidates, None)):
        try:
            case = replace(outcome.case, question=question, expected=REFERENCE.answer(question))
        except InputError:  # What was left out made the request invalid.
            continue
        tried = next(run_cases(target, [case]))
        if tried.status == FAILED and failure_kind(tried) == failure_kind(outcome):
            outcome, candidates = tried, _simpler(tried)
    return outcome
