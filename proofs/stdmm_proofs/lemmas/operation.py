"""The core's `element` is that of clauses 5, 9 and 10."""

from typing import Annotated, Any

from stdmm_proofs.clauses import formats, table
from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses.formats import BINARY32, INT32, is_code_of
from stdmm_proofs.clauses.rounding import RNE, is_in_range, rounded
from stdmm_proofs.clauses.values import ONE, ZERO, add, is_whole, multiply, total
from stdmm_proofs.lemmas import codes, exact, rounding_laws
from stdmm_proofs.lemmas.values import is_finite
from stdmm_proofs.logic.objects import (
    Attributes,
    Bias,
    CoreFormats,
    OperandFormat,
    Value,
    a_code,
    a_value,
    meaning,
    of_core,
    signed,
)
from stdmm_proofs.logic.operands import OPERAND, Operand
from stdmm_proofs.logic.rules import Steps, by_cases, contract, given, lemma, unfold
from stdmm_proofs.symbolic.paths import all_of, implies
from stdmm_proofs.symbolic.unbounded import Truth, floor, scaled

THEOREM = "operation-element"
FloatingResult = Annotated[Any, CoreFormats(*table.FLOATING_RESULTS)]


def added(beta: Any, bias: Any) -> tuple[Any, Any, Any]:
    return meaning(beta), meaning(bias.item), bias.absent


@contract(THEOREM, "operation.is_integer_pair")
def is_integer_pair(a: OperandFormat, b: OperandFormat) -> Steps:
    yield text.are_integers(a, b)


@contract(THEOREM, "operation.inner_product")
def inner_product(a: Operand, b: Operand, c: Value, attributes: Attributes) -> Steps:
    given(a.length == b.length)
    yield a_value(text.inner_product(a.side, b.side, a.length, meaning(c), attributes))


@contract(THEOREM, "operation.epilogue")
def epilogue(x: Value, alpha: Value, beta: Value, bias: Bias) -> Steps:
    yield a_value(text.epilogue(meaning(x), meaning(alpha), *added(beta, bias)))


@contract(THEOREM, "operation.integer_result")
def integer_result(x: Value, saturate: Truth) -> Steps:
    given(is_finite(x), is_whole(signed(x)))
    yield a_code(text.int32(meaning(x), saturate), INT32)
    codes.limits_fit(INT32)
    unfold(formats.decode)


@contract(THEOREM, "operation.finish")
def finish(x: Value, attributes: Attributes, alpha: Value, beta: Value, bias: Bias) -> Steps:
    given(implies(attributes.result == "int32", is_finite(x) & is_whole(signed(x))))
    value = text.result(meaning(x), attributes, meaning(alpha), *added(beta, bias))
    yield a_code(value, attributes.result)


@contract(THEOREM, "operation.with_tensor_scales")
def with_tensor_scales(alpha: Value, a: Operand, b: Operand) -> Steps:
    yield a_value(text.with_tensor_scales(meaning(alpha), a.side, b.side))


@contract(THEOREM, "operation.element")
def element(
    a: Operand, b: Operand, attributes: Attributes, c: Value, alpha: Value, beta: Value, bias: Bias
) -> Steps:
    are_whole = text.are_integers(a.format, b.format) & is_finite(c) & is_whole(signed(c))
    given(a.length == b.length, implies(attributes.result == "int32", are_whole))
    factors = meaning(c), meaning(alpha), *added(beta, bias)
    yield a_code(text.element(a.side, b.side, a.length, attributes, *factors), attributes.result)
    exact.elements_fit(a)
    exact.elements_fit(b)
    exact.partial_sums(a.side, b.side, a.length, a.length)
    products = total(text.terms(a.side, b.side), 0, a.length)
    whole = floor(scaled(products.real, -(a.format.finest + b.format.finest)))
    by_cases(floor(add(meaning(c), products).real) - floor(signed(c)) - whole)
    unfold(add)


@lemma(THEOREM)
def element_defaults(a: Operand, b: Operand, c: Value, bias: Value) -> Steps:
    """What is absent is as 5.1 says, where the result is binary32 by default."""
    given(a.length == b.length)
    x, y = OPERAND.to_core(a), OPERAND.to_core(b)
    call, defaults = of_core("operation", "element"), of_core("operation", "Attributes")
    chosen = text.Attributes(text.PROFILES.admit("exact"), BINARY32, RNE, False, 0)
    sides, blocked = (
        (a.side, b.side, a.length),
        chosen._replace(profile=text.PROFILES.admit("blocked")),
    )
    biased = text.element(*sides, chosen, ZERO, ONE, ONE, meaning(bias), False)
    unsplit = meaning(of_core("blocked", "dot")(x, y, c))
    yield all_of(
        [
            is_code_of(call(x, y, defaults("blocked")), text.element(*sides, blocked), BINARY32),
            is_code_of(call(x, y, defaults(), bias=bias), biased, BINARY32),
            unsplit == text.blocked(*sides, meaning(c), 0),
        ]
    )


def plain_element(a: Any, b: Any, attributes: Any, c: Any) -> Any:
    """The core's `element`, with no alpha, beta or bias. There are given to be no tensor scales."""
    given(a.length == b.length, a.tensor_scale_code.absent, b.tensor_scale_code.absent)
    given(attributes.result != "int32")
    one = of_core("values", "ONE")
    return element(a, b, attributes, c, one, one, None)


@lemma("exact-fma")
def one_product(a: Operand, b: Operand, attributes: Attributes, c: Value) -> Steps:
    given(a.length == 1, a.scaled.absent, b.scaled.absent, attributes.profile == "exact")
    fused = add(multiply(a.side.elements[0], b.side.elements[0]), meaning(c))
    _, format, how, saturate, _ = attributes
    yield is_code_of(
        plain_element(a, b, attributes, c), rounded(fused, format, how, saturate), format
    )
    unfold(total, total, text.scale)


@lemma("exact-error", each="format")
def exact_error(
    a: Operand, b: Operand, attributes: Attributes, c: Value, format: FloatingResult
) -> Steps:
    y = text.exact(a.side, b.side, a.length, meaning(c))
    given(attributes.profile == "exact", attributes.result == format)
    given(y.is_finite, is_in_range(y.real, format))
    result = formats.decode(plain_element(a, b, attributes, c), format)
    yield rounding_laws.is_within_a_rounding(result, y.real, format, attributes.rounding)
    rounding_laws.round_error(y.real, format, attributes.rounding, attributes.saturate)
