"""Faults in reading operands."""

import numpy as np

from stdmm.core.encoding import decode, value_at_rank
from stdmm.core.formats import BFLOAT16, BINARY16, Format
from stdmm.core.rounding import round_to
from stdmm.core.values import INFINITE, NOT_A_NUMBER, Value, finite, floor_log2, infinity
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.arithmetic import (
    flushed,
    is_ordinary,
    is_subnormal,
    shifted,
    to_bits,
)
from stdmm_conformance.mutants.models.base import Faults, with_codes
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import EVERY_PAIR, INTEGER_PAIRS, Need
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question

wrong = Faults(Product)
_SIGNED = Need("two's complement", lambda pair: any(f.twos_complement for f in pair.formats))
_NOT_IEEE = Need(
    "a finite top binade",
    lambda pair: not (pair.formats[0].has_infinity or pair.formats[0].twos_complement),
)
_FNUZ = Need("an fnuz format", lambda pair: "fnuz" in pair.a)
_subnormals = wrong.where(requirement="FMT-SUBNORMAL", needs=(need.FLOATING,))
_nans = wrong.where(requirement="SPC-NAN", needs=(need.NAN,))


def _specials_as_numbers(kind: int, code: int, format: Format) -> Value:
    x = decode(code, format)
    rank = (code & ~format.sign_mask) >> format.padding
    return value_at_rank(rank, code >= format.sign_mask, format) if x.kind == kind else x


_subnormals(
    "flush-operands",
    "subnormal operands are flushed to zero",
    operand=lambda job, code, format: flushed(decode(code, format), format),
)


@_subnormals.step("read")
def _flush_b(job: Product, question: Question) -> Question:
    """subnormals are flushed in B alone"""
    tensor = question.inputs["b"]
    small = np.abs(tensor.binary64()) < 2.0**tensor.format.emin
    return with_codes(question, "b", lambda codes: codes * ~small)


@_subnormals.step("operand")
def _subnormal_exponent(job: Product, code: int, format: Format) -> Value:
    """subnormals are read with the exponent emin - 1"""
    x = decode(code, format)
    return shifted(x, -is_subnormal(x, format))


@_subnormals.step("operand")
def _subnormal_hidden_bit(job: Product, code: int, format: Format) -> Value:
    """subnormals are read with a hidden bit"""
    x = decode(code, format)
    hidden = is_subnormal(x, format) << (format.precision - 1)
    return x._replace(significand=x.significand + hidden)


@wrong.step("operand", "FMT-DECODE", needs=(_NOT_IEEE,))
def _top_binade_infinite(job: Product, code: int, format: Format) -> Value:
    """the top binade is read as infinite, as in IEEE formats"""
    x = decode(code, format)
    is_top = is_ordinary(x) and floor_log2(x) == top_exponent(format)
    return infinity(x.negative) if is_top else x


_nans(
    "nan-as-number",
    "NaN encodings are read as numbers",
    operand=lambda job, code, format: _specials_as_numbers(NOT_A_NUMBER, code, format),
)
wrong(
    "infinity-as-number",
    "infinity is read as the next power of two",
    "SPC-INFINITY",
    needs=(need.INFINITY,),
    operand=lambda job, code, format: _specials_as_numbers(INFINITE, code, format),
)
_nans(
    "negative-nan-missed",
    "only positive NaNs are recognised",
    operand=lambda job, code, format: _specials_as_numbers(
        NOT_A_NUMBER if code >= format.sign_mask else -1, code, format
    ),
)
_nans(
    "signalling-nan-infinite",
    "a NaN without the quiet bit is read as infinite",
    needs=(need.INFINITY,),
    operand=lambda job, code, format: (
        infinity(False)
        if code == (format.largest_rank + 2) << format.padding
        else decode(code, format)
    ),
)
wrong(
    "fnuz-bias",
    "an fnuz format is read with OCP's bias",
    "FMT-DECODE",
    needs=(_FNUZ,),
    operand=lambda job, code, format: shifted(decode(code, format), 1),
)
wrong(
    "most-negative-clamped",
    "the most negative integer is read as one above it",
    "FMT-INTEGER",
    formats=EVERY_PAIR,
    needs=(_SIGNED,),
    operand=lambda job, code, format: decode(
        code + (format.twos_complement and code == format.sign_mask), format
    ),
)
wrong(
    "signedness",
    "an integer is read with the other signedness",
    "FMT-INTEGER",
    formats=INTEGER_PAIRS,
    operand=lambda job, code, format: finite(
        code if format.signed or code <= format.largest_rank // 2 else code - (1 << format.bits), 0
    ),
)


@wrong.step("read", "FMT-PACK", formats=EVERY_PAIR, needs=(need.FOUR_BITS,))
def _nibbles_swapped(job: Product, question: Question) -> Question:
    """the first of two packed elements is taken from the high nibble"""
    for name, tensor in question.inputs.items():
        if tensor.packed_axis is not None:
            length = tensor.codes.shape[tensor.packed_axis]
            order = np.minimum(np.arange(length) ^ 1, length - 1)
            question = question.with_codes(**{name: tensor.codes.take(order, tensor.packed_axis)})
    return question


for bits, name in ((11, "tf32"), (8, "bfloat16")):
    wrong(
        f"narrowed-to-{name}",
        f"operands are cut to the precision of {name}",
        "FMT-MIXED",
        needs=(need.wider_than(bits),),
        operand=lambda job, code, format, bits=bits: to_bits(decode(code, format), bits, "rtz"),
    )
beyond_half = Need("a range beyond binary16's", lambda pair: pair.formats[0].emin <= BFLOAT16.emin)
wrong(
    "through-binary16",
    "operands pass through binary16",
    "FMT-MIXED",
    needs=(beyond_half,),
    operand=lambda job, code, format: round_to(decode(code, format), BINARY16),
)
