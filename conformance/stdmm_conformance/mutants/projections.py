"""Faults in the last rounding, and in the bits of special results."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from stdmm.core.encoding import encode, largest
from stdmm.core.rounding import convert, project, round_to
from stdmm.core.values import FINITE, NOT_A_NUMBER, Value, exceeds, is_zero
from stdmm_conformance.mutants.mutant import ANY, LIBRARY, Mutant
from stdmm_conformance.mutants.steps import (
    Job,
    flushed,
    right_projection,
    to_bits,
    with_attributes,
    wrong,
)
from stdmm_conformance.operations.question import Answer, Question

_library, _further = partial(wrong, scope=LIBRARY), partial(wrong, scope=ANY)


def _nan_as(code: Callable[[Job], int], y: Value, job: Job) -> int:
    return code(job) if y.kind == NOT_A_NUMBER else right_projection(y, job)


def _copies_c(copied: Callable[[Question], Any], question: Question, answer: Answer) -> Answer:
    c, d = question.inputs.get("c"), answer["d"]
    if c is not None and c.format == question.outputs()["d"][0] and len(question.inputs) <= 5:
        d = np.where(copied(question), c.codes, d)
    return {"d": d}


def mutants() -> Iterator[Mutant]:
    """Each fault."""
    yield wrong(
        "nan-all-ones",
        "the NaN has every fraction bit set",
        "SPC-CANONICAL",
        project=partial(_nan_as, lambda job: job.result.sign_mask - 1),
    )
    yield wrong(
        "nan-negative",
        "the NaN has its sign bit set",
        "SPC-CANONICAL",
        project=partial(_nan_as, lambda job: (job.result.nan_code or 0) | job.result.sign_mask),
    )
    yield wrong(
        "nan-payload-kept",
        "a NaN in c keeps its bits",
        "SPC-CANONICAL",
        answer=partial(_copies_c, lambda question: np.isnan(question.inputs["c"].binary64())),
    )
    yield wrong(
        "empty-copies-addend",
        "with K = 0, c is copied as it is",
        "OP-EMPTY",
        answer=partial(_copies_c, lambda question: question.inputs["a"].codes.size == 0),
    )
    yield wrong(
        "negative-zero-addend-kept",
        "a c of -0 stays -0 when every product is zero",
        "SPC-ZERO",
        answer=lambda question, answer: _copies_c(
            lambda q: (q.inputs["c"].binary64() == 0) & (answer["d"] == 0), question, answer
        ),
    )
    yield _library(
        "underflow-keeps-sign",
        "a negative result that underflows is -0",
        "SPC-ZERO",
        project=lambda y, job: (
            right_projection(y, job)
            if is_zero(y)
            else convert(y, job.result, job.setting("rounding"), job.setting("saturate"))
        ),
    )
    yield _further(
        "zero-negative-when-down",
        "an exact zero is -0 when rounding down, as in IEEE 754",
        "SPC-ZERO",
        project=lambda y, job: (
            job.result.sign_mask
            if is_zero(y) and job.setting("rounding") == "rdn"
            else right_projection(y, job)
        ),
    )
    yield wrong(
        "result-flushed",
        "a subnormal result is flushed",
        "FMT-SUBNORMAL",
        project=lambda y, job: right_projection(
            flushed(
                round_to(y, job.result, job.setting("rounding"), job.setting("saturate")),
                job.result,
            ),
            job,
        ),
    )
    for mode, fault in (
        ("rtz", "the result is cut, not rounded"),
        ("rna", "the result's ties go away from zero"),
    ):
        yield _library(
            f"result-{mode}",
            fault,
            "RND-MODE",
            project=lambda y, job, mode=mode: project(
                y,
                job.result,
                mode if job.setting("rounding") == "rne" else job.setting("rounding"),
                job.setting("saturate"),
            ),
        )
    yield _library(
        "result-no-sticky",
        "the last rounding sees two more bits, and no sticky bit",
        "RND-MODE",
        project=lambda y, job: right_projection(to_bits(y, job.result.precision + 2, "rtz"), job),
    )
    yield _library(
        "result-subnormal-twice",
        "a subnormal result is first rounded to full precision",
        "RND-MODE",
        project=lambda y, job: right_projection(
            to_bits(y, job.result.precision, job.setting("rounding")), job
        ),
    )
    yield _library(
        "result-saturates",
        "a finite result saturates unasked",
        "RND-OVERFLOW",
        project=lambda y, job: project(
            y, job.result, job.setting("rounding"), job.setting("saturate") or y.kind == FINITE
        ),
    )
    yield _library(
        "overflow-before-result",
        "anything above the largest value overflows, before rounding",
        "RND-OVERFLOW",
        project=lambda y, job: right_projection(
            y._replace(exponent=y.exponent + 1)
            if y.kind == FINITE and exceeds(y, largest(job.result))
            else y,
            job,
        ),
    )
    yield _further(
        "mode-ignored",
        "the rounding mode is ignored",
        "RND-MODE",
        question=lambda question: with_attributes(question, rounding="rne"),
    )
    yield _further(
        "up-and-down-swapped",
        "rup and rdn go by magnitude",
        "RND-MODE",
        project=lambda y, job: project(
            y,
            job.result,
            {"rup": "rdn", "rdn": "rup"}.get(mode, mode)
            if y.negative and (mode := job.setting("rounding"))
            else job.setting("rounding"),
            job.setting("saturate"),
        ),
    )
    yield _further(
        "saturation-ignored",
        "saturate is ignored",
        "RND-SATURATE",
        question=lambda question: with_attributes(question, saturate=False),
    )
    yield _further(
        "infinity-not-saturated",
        "saturate leaves an infinity as it is",
        "RND-SATURATE",
        project=lambda y, job: project(
            y, job.result, job.setting("rounding"), job.setting("saturate") and y.kind == FINITE
        ),
    )
    yield _further(
        "nan-saturated",
        "saturate turns a NaN into the largest value",
        "RND-SATURATE",
        project=lambda y, job: (
            encode(largest(job.result), job.result)
            if y.kind == NOT_A_NUMBER and job.setting("saturate")
            else right_projection(y, job)
        ),
    )
