"""Faults with two integer operands."""

from functools import partial

from stdmm.core.encoding import decode
from stdmm.core.formats import INT32
from stdmm.core.operation import integer_result
from stdmm.core.values import Value, finite, total
from stdmm_conformance.mutants.arithmetic import Values, running_sum, to_bits
from stdmm_conformance.mutants.models.base import Faults, with_attributes
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, INTEGER_PAIRS, Need

wrong = Faults(Product)
_integer = wrong.where(formats=INTEGER_PAIRS)
_EIGHT_BITS = Need("8-bit integers", lambda pair: pair.formats[0].bits == 8)


def _as_int32(saturate: bool, x: Value) -> Value:
    return decode(integer_result(x, saturate), INT32)


@_integer.step("exact_sum", "INT-SUM", needs=(_EIGHT_BITS,))
def _pairs_saturate(job: Product, c: Value, terms: Values) -> Value:
    """the sum of two products saturates at 16 bits"""
    sums = (total(terms[k : k + 2]) for k in range(0, len(terms), 2))
    return total(
        [c, *(finite((-1) ** x.negative * min(x.significand, 32767 + x.negative), 0) for x in sums)]
    )


_integer(
    "integers-through-binary32",
    "integer sums pass through binary32",
    "INT-SUM",
    exact_sum=lambda job, c, terms: running_sum([c, *terms], partial(to_bits, bits=24)),
)
_integer(
    "always-saturates",
    "an int32 result always saturates",
    "INT-WRAP",
    read=with_attributes(saturate=True),
)
_integer(
    "never-saturates",
    "an int32 result never saturates",
    "INT-SATURATE",
    scope=ANY,
    read=with_attributes(saturate=False),
)
_integer(
    "saturates-each-step",
    "the sum saturates after every product",
    "INT-SATURATE",
    scope=ANY,
    needs=(Need("products of both signs", lambda pair: any(f.signed for f in pair.formats)),),
    exact_sum=lambda job, c, terms: (
        running_sum([c, *terms], partial(_as_int32, True))
        if job.setting("saturate")
        else total([c, *terms])
    ),
)
_integer(
    "float-after-wrap",
    "the sum wraps to int32 before a floating result",
    "INT-FLOAT",
    scope=ANY,
    exact_sum=lambda job, c, terms: (
        total([c, *terms]) if job.result == INT32 else _as_int32(False, total([c, *terms]))
    ),
)
