"""A matrix product in small steps, each of which a mutant can replace with a wrong one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core import blocked, operation
from stdmm.core.encoding import decode
from stdmm.core.formats import INT32, WIDE, Format
from stdmm.core.operands import as_scale, pieces
from stdmm.core.rounding import project, round_to, round_unbounded
from stdmm.core.scaling import ScaledFormat, scaled_format_named
from stdmm.core.values import FINITE, ONE, ZERO, Value, finite, floor_log2, multiply, total
from stdmm_conformance.mutants.mutant import BLOCKED, Mutant
from stdmm_conformance.operations.question import Answer, Question

Values = Sequence[Value]


@dataclass(frozen=True)
class Job:
    """What a step may know of the product in hand."""

    question: Question

    @cached_property
    def formats(self) -> tuple[Format, Format]:
        """Of the elements of A and B."""
        return self.question.inputs["a"].format, self.question.inputs["b"].format

    @cached_property
    def scaled(self) -> tuple[ScaledFormat | None, ...]:
        """Of A and B."""
        names = (self.question.attributes.get(f"{side}_scaled") for side in "ab")
        return tuple(name and scaled_format_named(name) for name in names)

    @cached_property
    def accumulator(self) -> Format:
        """The format of `blocked`'s accumulator."""
        return blocked.accumulator_format(*self.formats)

    @cached_property
    def result(self) -> Format:
        """The result's format."""
        return self.question.outputs()["d"][0]

    @cached_property
    def length(self) -> int:
        """L."""
        return blocked.block_length(*self.formats)

    @cached_property
    def size(self) -> tuple[int, int, int]:
        """M, N and K."""
        return *self.question.outputs()["d"][1], self.question.inputs["a"].codes.shape[1]

    def setting(self, name: str) -> Any:
        """An attribute, or None."""
        return self.question.attributes.get(name)


def cut_to(x: Value, unit: int) -> Value:
    """Toward zero, to a multiple of 2^unit."""
    return finite(blocked.cut(x, unit), unit) if x.kind == FINITE else x


def right_projection(y: Value, job: Job) -> int:
    """The code of the result."""
    if job.result == INT32:
        return operation.integer_result(y, job.setting("saturate"))
    return project(y, job.result, job.setting("rounding"), job.setting("saturate"))


@dataclass(frozen=True)
class Steps:
    """The defaults make up the standard."""

    question: Callable[[Question], Question] = lambda question: question
    operand: Callable[[int, Format], Value] = decode
    scale: Callable[[int, Format], Value] = lambda code, format: as_scale(decode(code, format))
    scale_index: Callable[[int, int], int] = lambda k, block: k // block
    scale_product: Callable[[Value, Value], Value] = multiply
    product: Callable[[Value, Value, Job], Value] = lambda a, b, job: multiply(a, b)
    addend: Callable[[Value, Job], Value] = lambda c, job: c
    exact_sum: Callable[[Value, Values, Job], Value] = lambda c, terms, job: total([c, *terms])
    segments: Callable[[Job], Sequence[range]] = lambda job: list(
        pieces(range(job.size[2]), job.setting("split") or job.size[2] or 1)
    )
    start: Callable[[Value, int], Value] = lambda c, segment: ZERO if segment else c
    blocks: Callable[[range, Job], Sequence[Sequence[int]]] = lambda segment, job: list(
        pieces(segment, job.length)
    )
    exponent: Callable[[Value, Value, Job], int] = lambda a, b, job: blocked.product_exponent(a, b)
    top: Callable[[Sequence[int], Value], int] = lambda exponents, accumulator: max(exponents)
    run_sum: Callable[[Values, int], Value] = lambda products, top: total(
        cut_to(x, top - 34) for x in products
    )
    scaled_run: Callable[[Value, Value], Value] = multiply
    accumulate: Callable[[Value, Values, Job], Value] = lambda accumulator, runs, job: round_to(
        total([accumulator, *runs]), job.accumulator
    )
    join: Callable[[Value, Values, Job], Value] = lambda c, sums, job: total(sums)
    alpha: Callable[[Value, Values], Value] = lambda alpha, scales: multiply(
        alpha, multiply(*scales)
    )
    epilogue: Callable[[Value, Value, Value, Value | None, Job], Value] = (
        lambda x, alpha, beta, bias, job: operation.epilogue(x, alpha, beta, bias)
    )
    project: Callable[[Value, Job], int] = right_projection
    answer: Callable[[Question, Answer], Answer] = lambda question, answer: answer


@dataclass(frozen=True)
class _Line:
    """A row of A or a column of B, and the scale of each element."""

    values: Values
    scales: Values


def _lines(steps: Steps, job: Job, side: int) -> list[_Line]:
    name, scaled, inputs = "ab"[side], job.scaled[side], job.question.inputs
    turn = np.transpose if side else np.asarray
    lines = []
    for row, codes in enumerate(turn(inputs[name].codes).tolist()):
        scales = [ONE] * len(codes)
        if scaled is not None:
            own = [
                steps.scale(x, scaled.scale)
                for x in turn(inputs[f"{name}_scales"].codes)[row].tolist()
            ]
            scales = [
                own[min(steps.scale_index(k, scaled.block), len(own) - 1)]
                for k in range(len(codes))
            ]
        lines.append(_Line([steps.operand(code, job.formats[side]) for code in codes], scales))
    return lines


def _run_sums(
    steps: Steps, job: Job, a: _Line, b: _Line, block: Sequence[int], accumulator: Value
) -> Values:
    shared = min([1 << 30] + [scaled.block for scaled in job.scaled if scaled])
    sums = []
    for number in dict.fromkeys(k // shared for k in block):
        run = [k for k in block if k // shared == number]
        products = [steps.product(a.values[k], b.values[k], job) for k in run]
        if any(format in WIDE for format in job.formats) or any(x.kind != FINITE for x in products):
            unscaled = total(products)
        else:
            exponents = [steps.exponent(a.values[k], b.values[k], job) for k in run]
            unscaled = steps.run_sum(products, steps.top(exponents, accumulator))
        sums.append(
            steps.scaled_run(unscaled, steps.scale_product(a.scales[run[0]], b.scales[run[0]]))
        )
    return sums


def _sum(steps: Steps, job: Job, a: _Line, b: _Line, c: Value) -> Value:
    if job.question.profile == "exact" or operation.is_integer_pair(*job.formats):
        terms = [steps.product(x, y, job) for x, y in zip(a.values, b.values, strict=True)]
        if any(job.scaled):
            terms = list(map(steps.scaled_run, terms, map(steps.scale_product, a.scales, b.scales)))
        return steps.exact_sum(c, terms, job)
    sums = []
    for number, segment in enumerate(steps.segments(job) or [range(0)]):
        accumulator = steps.start(c, number)
        for block in steps.blocks(segment, job):
            runs = _run_sums(steps, job, a, b, block, accumulator)
            accumulator = steps.accumulate(accumulator, runs, job)
        sums.append(accumulator)
    return steps.join(c, sums, job)


def compute(steps: Steps, given: Question) -> Answer | None:
    """The product, as these steps make it."""
    if given.operation != "matmul":
        return None
    job = Job(steps.question(given))
    inputs = job.question.inputs

    def entry(name: str, index: tuple[int, ...], default: Value) -> Value:
        if name not in inputs:
            return default
        codes = inputs[name].codes
        return decode(
            int(codes[index[0] % len(codes), index[1] % codes.shape[1]]), inputs[name].format
        )

    rows, columns = _lines(steps, job, 0), _lines(steps, job, 1)
    tensor_scales = [as_scale(entry(f"{side}_tensor_scale", (0, 0), ONE)) for side in "ab"]
    d = np.empty(job.size[:2], code_dtype(job.result))
    for index in np.ndindex(d.shape):
        c = steps.addend(entry("c", index, ZERO), job)
        x = _sum(steps, job, rows[index[0]], columns[index[1]], c)
        alpha = steps.alpha(entry("alpha", index, ONE), tensor_scales)
        bias = entry("bias", index, ZERO) if "bias" in inputs else None
        d[index] = steps.project(
            steps.epilogue(x, alpha, entry("beta", index, ONE), bias, job), job
        )
    return steps.answer(given, {"d": d})


_STEP_NAMES = {field.name for field in fields(Steps)}


def wrong(name: str, fault: str, requirement: str, **changes: Any) -> Mutant:
    """A mutant of the product. Each keyword replaces a step, or sets a field of `Mutant`."""
    steps = Steps(**{key: x for key, x in changes.items() if key in _STEP_NAMES})
    others = {key: x for key, x in changes.items() if key not in _STEP_NAMES}
    return Mutant(name, fault, requirement, partial(compute, steps), **others)


wrong_in_blocked = partial(wrong, profiles=BLOCKED)


def with_attributes(question: Question, **attributes: Any) -> Question:
    """The question with other attributes."""
    return replace(question, attributes={**question.attributes, **attributes})


def with_codes(question: Question, name: str, change: Callable[[Any], Any]) -> Question:
    """The question with one input's codes changed, if it has that input."""
    if name not in question.inputs:
        return question
    tensor = question.inputs[name]
    changed = replace(tensor, codes=change(tensor.codes.copy()))
    return replace(question, inputs={**question.inputs, name: changed})


def without(question: Question, *names: str) -> Question:
    """The question without these inputs."""
    return replace(question, inputs={k: x for k, x in question.inputs.items() if k not in names})


def to_bits(x: Value, bits: int, mode: str = "rne") -> Value:
    """Rounded to this many significant bits, with no limit on the exponent."""
    return round_unbounded(x, _unbounded(bits), mode) if x.significand else x


@cache
def _unbounded(bits: int) -> Format:
    return Format("unbounded", 0, bits, -(1 << 14), 0)


def flushed(x: Value, format: Format) -> Value:
    """Zero in place of a value under the format's normal range."""
    is_small = x.kind == FINITE and x.significand != 0 and floor_log2(x) < format.emin
    return x._replace(significand=0) if is_small else x
