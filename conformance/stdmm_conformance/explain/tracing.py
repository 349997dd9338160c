"""From the arguments of `stdmm.matmul` to the trace of one element."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import stdmm
from stdmm.arrays.codes import code_dtype
from stdmm.arrays.factors import Factors, read_factors
from stdmm.arrays.reading import read
from stdmm.core import exact, operation
from stdmm.core.encoding import decode
from stdmm.core.errors import UnsupportedError
from stdmm.core.formats import INT32
from stdmm.core.operands import Operand
from stdmm.core.values import ONE, ZERO, Value, is_zero, total
from stdmm.devices.specials import from_code, to_code
from stdmm.engines import reference
from stdmm.engines.problem import Problem
from stdmm.ops import promotion
from stdmm.ops.request import build_problem
from stdmm_conformance.explain.models import model_sections
from stdmm_conformance.explain.profiles import blocked_sections, exact_sections
from stdmm_conformance.explain.steps import Section, Step, Trace, segments, span_text

MAX_K = 1 << 17

Index = tuple[int, ...]


def _checked_index(index: Sequence[int] | None, factors: Factors) -> Index:
    shape, length = factors.user_shape, factors.a.codes.shape[-1]
    if length > MAX_K:
        raise stdmm.InputError(f"K is {length:,}, and a trace takes {MAX_K:,}: take a part of it")
    if 0 in shape:
        raise stdmm.InputError(f"the result has the shape {shape}: it has no element to trace")
    given = (0,) * len(shape) if index is None else tuple(index)
    if len(given) != len(shape) or not all(-n <= i < n for i, n in zip(given, shape, strict=True)):
        raise stdmm.InputError(
            f"the index is {given}, but the result has the shape {shape}: give one position, "
            "counted from 0, for each of its axes"
        )
    return tuple(int(i) % n for i, n in zip(given, shape, strict=True))


def _sum(problem: Problem, a: Operand, b: Operand, c: Value) -> tuple[list[Section], list[Step]]:
    """The sections that lead to x, and the steps that state it, of which x is the last."""
    split, rule = problem.attributes.split, problem.instruction
    spans = segments(len(a.codes), split)
    if rule is not None:
        parts = model_sections(rule, a, b, c, split)
    elif problem.attributes.profile == "exact" or operation.is_integer_pair(a.format, b.format):
        parts = [exact_sections(a, b, c)]
    else:
        parts = [blocked_sections(a, b, span, c if span.start == 0 else ZERO) for span in spans]
    sections = [section for own, _ in parts for section in own]
    if len(parts) == 1:
        return sections, [Step("x", "x", [parts[0][1]])]
    steps = [
        Step("segment", f"accumulator of the segment {span_text(span)}", [x])
        for span, (_, x) in zip(spans, parts, strict=True)
    ]
    return sections, [*steps, Step("x", "x, their exact sum", [total(x for _, x in parts)])]


def _epilogue_inputs(problem: Problem, at: Index, a: Operand, b: Operand) -> list[Step]:
    """The factors and the bias that are read."""
    inputs = {
        f"tensor scale of {name}": side.tensor_scale()
        for name, side in (("a", a), ("b", b))
        if side.tensor_scale_code is not None
    }
    if problem.alpha is not None:
        inputs["alpha"] = reference.value_at(problem.alpha, at, ONE)
    if problem.bias is not None and is_zero(problem.beta):
        inputs["beta, so the bias is not read"] = problem.beta
    elif problem.bias is not None:
        inputs |= {"beta": problem.beta, "bias": reference.value_at(problem.bias, at, ZERO)}
    return [Step("epilogue", text, [value]) for text, value in inputs.items()]


def _result(problem: Problem, y: Value, code: int) -> Step:
    attributes, format = problem.attributes, problem.attributes.result
    if problem.gives_device_bits:
        text = "the device's own bits"
    elif format == INT32:
        text = "saturated to int32" if attributes.saturate else "wrapped to int32"
    else:
        text = f"{attributes.rounding} to {format.name}" + ", saturating" * attributes.saturate
    return Step("result", text, [decode(code, format)], [y], code=code, format=format)


def _vector(side: Operand) -> tuple[Any, str | None]:
    """One row or column as `stdmm.matmul` takes it, and its format's name."""
    codes = np.array(side.codes, code_dtype(side.format))
    if side.scaled is None:
        return codes, side.format.name
    scales = np.array(side.scale_codes, code_dtype(side.scaled.scale))
    g = side.tensor_scale_code
    tensor_scale = None if g is None else np.uint32(g).view(np.float32)
    return stdmm.BlockScaled(codes, scales, side.scaled.name, tensor_scale=tensor_scale), None


def _library_code(problem: Problem, at: Index, options: dict[str, Any]) -> int:
    """What `stdmm.matmul` gives for this row and column, which is all that the element reads."""
    (a, a_format), (b, b_format) = map(_vector, reference.operands(problem, at))
    arrays = {"c": problem.c, "alpha": problem.alpha, "bias": problem.bias}
    own: dict[str, Any] = {
        name: array.typed()[at] for name, array in arrays.items() if array is not None
    }
    result = stdmm.matmul(a, b, a_format=a_format, b_format=b_format, **(options | own))
    return int(read(result, "result").codes)


def trace_element(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    index: Sequence[int] | None = None,
    a_format: Any = None,
    b_format: Any = None,
    engine: str = "auto",
    **options: Any,
) -> Trace:
    """The trace of `stdmm.matmul(a, b, c, ...)[index]`, by default of its first element."""
    factors = read_factors(a, b, a_format, b_format)
    if promotion.applies(factors, options.get("arithmetic", "exact")):
        # What stdmm.matmul refuses too is refused in its words.
        bare = promotion.without_products(factors)
        ending = promotion.with_promoted_sum(build_problem(bare, c, **options), bare, engine)
        name = ending.attributes.profile
        raise UnsupportedError(
            f"no instruction of {name} takes binary32 block scales, so there is no trace. stdmm "
            "matmul accepts them, and runs each scale block alone: explain one block without its "
            "scales, or choose exact or blocked"
        )
    problem = build_problem(factors, c, **options)
    index = _checked_index(index, factors)
    flat = np.ravel_multi_index(index, factors.user_shape) if index else 0
    at = tuple(map(int, np.unravel_index(flat, factors.shape)))
    row, column = reference.operands(problem, at)
    attributes = problem.attributes

    addend = reference.value_at(problem.c, at, ZERO)
    if problem.c is not None and problem.instruction is not None:
        addend = from_code(int(problem.c.codes[at]), problem.c.format)
    sections, steps = _sum(problem, row, column, addend)
    x = steps[-1].values[0]

    alpha = operation.with_tensor_scales(reference.value_at(problem.alpha, at, ONE), row, column)
    bias = None if problem.bias is None else reference.value_at(problem.bias, at, ZERO)
    y = operation.epilogue(x, alpha, problem.beta, bias)
    if inputs := _epilogue_inputs(problem, at, row, column):
        steps += [*inputs, Step("epilogue", "the epilogue, exactly", [y])]
    if problem.gives_device_bits:
        code = to_code(x, attributes.result)
    else:
        code = operation.finish(x, attributes, alpha, problem.beta, bias)

    return Trace(
        index=index,
        arithmetic=attributes.profile,
        a=row,
        b=column,
        c=None if problem.c is None else addend,
        sections=sections,
        ending=Section("Result", range(0), [*steps, _result(problem, y, code)]),
        exact=operation.epilogue(exact.dot(row, column, addend), alpha, problem.beta, bias),
        code=code,
        format=attributes.result,
        library_code=_library_code(problem, at, options | {"engine": engine}),
    )
