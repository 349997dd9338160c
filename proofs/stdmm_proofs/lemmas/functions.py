"""The core's arithmetic and roots are those of clause 15, special cases and signs included."""

from typing import Annotated, Any

from stdmm_proofs.clauses import functions as text
from stdmm_proofs.clauses import values as clause_8
from stdmm_proofs.clauses.functions import square_root
from stdmm_proofs.clauses.rounding import RNE, rounded
from stdmm_proofs.lemmas import grid, intervals
from stdmm_proofs.lemmas.values import multiply_fields
from stdmm_proofs.logic.intervals import (
    Arguments,
    Names,
    Result,
    a_result,
    enclosing,
    ends,
    with_sign,
)
from stdmm_proofs.logic.objects import Value, a_value, signed, size
from stdmm_proofs.logic.rules import Steps, after_call, contract, unfold
from stdmm_proofs.symbolic.paths import select
from stdmm_proofs.symbolic.unbounded import over

ARITHMETIC, ROOTS = "function-arithmetic", "function-roots"
One = Annotated[Any, Arguments(1)]
Two = Annotated[Any, Arguments(2)]
Three = Annotated[Any, Arguments(3)]
Exact = Annotated[Any, Names("add", "subtract", "multiply")]
Fused = Annotated[Any, Names("fma")]
Divide = Annotated[Any, Names("divide")]
Root = Annotated[Any, Names("sqrt", "rsqrt")]


def result_of(name: Any, operands: list[Any], format: Any) -> Any:
    return a_result(getattr(text, name.name)(*map(with_sign, operands)), format)


@contract(ARITHMETIC, "values.multiply")
def signed_product(x: Value, y: Value) -> Steps:
    """As `multiply`, with the sign of a zero."""
    v, minus = text.multiply(with_sign(x), with_sign(y))
    yield a_value(v, lambda z: v.is_nan | (z.negative == minus))
    multiply_fields(x, y)


@contract(ARITHMETIC, "functions.function", each="name")
def exact_functions(name: Exact, operands: Two, format: Result) -> Steps:
    yield result_of(name, operands, format)
    unfold(clause_8.add, rounded)


@contract(ARITHMETIC, "functions.function", each="name")
def fused_function(name: Fused, operands: Three, format: Result) -> Steps:
    yield result_of(name, operands, format)
    unfold(clause_8.add, rounded)


def round_like_the_quotient(ratio: Any, format: Any) -> None:
    """Use that the stand-in which `divide` gives rounds as the ratio of these magnitudes does."""

    def use_lemmas(z: Any) -> None:
        true = select(z.negative, -ratio, ratio)
        grid.alike_round_alike(true, signed(z), z.exponent + 1, format, RNE, False)

    after_call("values.divide", use_lemmas)


@contract(ARITHMETIC, "functions.function", each="name")
def division(name: Divide, operands: Two, format: Result) -> Steps:
    yield result_of(name, operands, format)
    round_like_the_quotient(over(*map(size, operands)), format)
    unfold(clause_8.multiply, rounded)


@contract(ROOTS, "functions.function", each="name")
def roots(name: Root, operands: One, format: Result) -> Steps:
    yield result_of(name, operands, format)
    root = square_root(signed(operands[0]))
    enclosing(root if name == "sqrt" else over(1, root))
    after_call("series.sqrt", lambda z: intervals.ratio_is_held(1, 1, 1, root, *ends(z)))
    unfold(rounded)
