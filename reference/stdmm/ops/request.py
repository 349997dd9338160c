"""Checking the arguments of `stdmm.matmul`, and turning them into a problem for an engine."""

from typing import Any

from stdmm.arrays import arguments
from stdmm.arrays.codes import Encoded
from stdmm.arrays.factors import Factors
from stdmm.arrays.reading import exactly, read, resolve_format
from stdmm.core.blocked import accumulator_format
from stdmm.core.encoding import decode
from stdmm.core.errors import InputError
from stdmm.core.formats import FLOATING_RESULTS, INT32, Format
from stdmm.core.operation import PROFILES, Attributes, is_integer_pair
from stdmm.core.rounding import MODES
from stdmm.core.values import ONE, Value
from stdmm.devices import Instruction, load_model
from stdmm.engines.problem import Problem


def result_format(factors: Factors, out_format: Any) -> Format:
    """The format asked for, or the one that the operands call for."""
    a, b = factors.a.format, factors.b.format
    if out_format is None:
        return INT32 if is_integer_pair(a, b) else accumulator_format(a, b)
    result = resolve_format(out_format, "out_format")
    if result == INT32 and not is_integer_pair(a, b):
        raise InputError(
            f"an int32 result needs two integer operands, and these are {a.name} and {b.name}: "
            "choose a floating out_format"
        )
    if result not in (*FLOATING_RESULTS, INT32):
        raise InputError(
            f"out_format: {result.name} is no result format: choose from "
            f"{', '.join(format.name for format in FLOATING_RESULTS)}, int32"
        )
    return result


def _split(split: Any) -> int | None:
    if split is None:
        return None
    length = arguments.integer(split, "split")
    if length <= 0 or length % 32:
        raise InputError(f"split is {length}: give a positive multiple of 32")
    return length


def _spread(array: Encoded, name: str, factors: Factors) -> Encoded:
    codes = arguments.broadcast(array.codes, factors.user_shape, name)
    return Encoded(codes.reshape(factors.shape), array.format)


def _addend(c: Any, factors: Factors, accumulator: Format | None) -> Encoded:
    a, b = factors.a, factors.b
    if a.tensor_scale_code is not None or b.tensor_scale_code is not None:
        raise InputError("an operand with a tensor scale cannot be used with c: pass it as bias")
    addend = read(c, "c")
    if is_integer_pair(a.format, b.format):
        fix = "with two integer operands c is an int32, so pass any other addend as bias"
        addend = exactly(addend, INT32, "c", fix)
    elif accumulator is not None:
        fix = (
            "c starts the accumulator, so round it first, with "
            f"stdmm.convert(c, {accumulator.name!r}), or pass it as bias"
        )
        addend = exactly(addend, accumulator, "c", fix)
    return _spread(addend, "c", factors)


def _beta(beta: Any) -> Value:
    if beta is None:
        return ONE
    factor = read(beta, "beta")
    if factor.codes.size != 1:
        raise InputError(f"beta has the shape {factor.codes.shape}: give a single number")
    return decode(int(factor.codes.item()), factor.format)


def _arithmetic(
    arithmetic: Any, accumulator: Any, factors: Factors
) -> tuple[str, Instruction | None, Format | None]:
    """Its name, a device's instruction, and the format that c must fit, if there is one."""
    a, b = factors.a, factors.b
    if isinstance(arithmetic, str) and (profile := arithmetic.lower()) in PROFILES:
        if accumulator is not None:
            raise InputError(
                f"accumulator is for device models, and {profile} has its own: leave it out"
            )
        return profile, None, None if profile == "exact" else accumulator_format(a.format, b.format)
    model = load_model(arithmetic)
    wanted = None if accumulator is None else resolve_format(accumulator, "accumulator")
    instruction = model.select(a.scaled or a.format, b.scaled or b.format, wanted)
    return model.name, instruction, instruction.format


def build_problem(
    factors: Factors,
    c: Any = None,
    *,
    arithmetic: Any = "exact",
    out_format: Any = None,
    rounding: Any = "rne",
    saturate: Any = False,
    alpha: Any = None,
    beta: Any = None,
    bias: Any = None,
    split: Any = None,
    accumulator: Any = None,
) -> Problem:
    """The checked form of a call to `stdmm.matmul`."""
    name, instruction, c_format = _arithmetic(arithmetic, accumulator, factors)
    if instruction is not None and out_format is None:
        out_format = instruction.accumulator
    attributes = Attributes(
        name,
        result_format(factors, out_format),
        arguments.choice(rounding, MODES, "rounding"),
        arguments.flag(saturate, "saturate"),
        _split(split),
    )
    if attributes.result == INT32 and any(x is not None for x in (alpha, beta, bias)):
        raise InputError(
            "an int32 result takes no alpha, beta or bias: use c, or choose a floating out_format"
        )
    return Problem(
        factors.a,
        factors.b,
        factors.shape,
        attributes,
        c=None if c is None else _addend(c, factors, c_format),
        alpha=None if alpha is None else _spread(read(alpha, "alpha"), "alpha", factors),
        beta=_beta(beta),
        bias=None if bias is None else _spread(read(bias, "bias"), "bias", factors),
        instruction=instruction,
    )
