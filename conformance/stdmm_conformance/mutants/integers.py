"""Faults with two integer operands."""

from collections.abc import Iterator
from functools import partial

from stdmm.core.encoding import decode
from stdmm.core.formats import INT32
from stdmm.core.operation import integer_result
from stdmm.core.values import Value, finite, total
from stdmm_conformance.mutants.arithmetic import Values, running_sum, to_bits
from stdmm_conformance.mutants.models.base import with_attributes
from stdmm_conformance.mutants.models.product import Product, wrong
from stdmm_conformance.mutants.mutant import INTEGER_PAIRS, Mutant, Need

_integer = partial(wrong, formats=INTEGER_PAIRS)
_EIGHT_BITS = Need("8-bit integers", lambda pair: pair.formats[0].bits == 8)


def _as_int32(saturate: bool, x: Value) -> Value:
    return decode(integer_result(x, saturate), INT32)


def _pairs_saturated(job: Product, c: Value, terms: Values) -> Value:
    sums = (total(terms[k : k + 2]) for k in range(0, len(terms), 2))
    return total(
        [c, *(finite((-1) ** x.negative * min(x.significand, 32767 + x.negative), 0) for x in sums)]
    )


def mutants() -> Iterator[Mutant]:
    """Each fault."""
    yield _integer(
        "pairs-saturate",
        "the sum of two products saturates at 16 bits",
        "INT-SUM",
        needs=(_EIGHT_BITS,),
        exact_sum=_pairs_saturated,
    )
    yield _integer(
        "integers-through-binary32",
        "integer sums pass through binary32",
        "INT-SUM",
        exact_sum=lambda job, c, terms: running_sum([c, *terms], partial(to_bits, bits=24)),
    )
    yield _integer(
        "always-saturates",
        "an int32 result always saturates",
        "INT-WRAP",
        read=with_attributes(saturate=True),
    )
    yield _integer(
        "never-saturates",
        "an int32 result never saturates",
        "INT-SATURATE",
        read=with_attributes(saturate=False),
    )
    yield _integer(
        "saturates-each-step",
        "the sum saturates after every product",
        "INT-SATURATE",
        needs=(Need("products of both signs", lambda pair: any(f.signed for f in pair.formats)),),
        exact_sum=lambda job, c, terms: (
            running_sum([c, *terms], partial(_as_int32, True))
            if job.setting("saturate")
            else total([c, *terms])
        ),
    )
    yield _integer(
        "float-after-wrap",
        "the sum wraps to int32 before a floating result",
        "INT-FLOAT",
        exact_sum=lambda job, c, terms: (
            total([c, *terms]) if job.result == INT32 else _as_int32(False, total([c, *terms]))
        ),
    )
