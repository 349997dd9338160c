"""The forward and backward error of `blocked`, for every K."""

from typing import Annotated, Any, NamedTuple

from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses.formats import BINARY32, BINARY64
from stdmm_proofs.clauses.product import (
    WINDOW,
    Side,
    block_sum,
    chain,
    products,
    scaled_run,
    scales,
    terms,
    window,
)
from stdmm_proofs.clauses.rounding import RNE, rounded
from stdmm_proofs.clauses.table import TWO
from stdmm_proofs.clauses.values import Num, Nums, add, multiply, piece_count, total
from stdmm_proofs.lemmas import algebra, exact, rounding_laws, runs, sums
from stdmm_proofs.lemmas.algebra import product_of_product, product_of_sum, product_order
from stdmm_proofs.lemmas.blocked import blocked_dot
from stdmm_proofs.lemmas.rounding_laws import absolute, relative
from stdmm_proofs.lemmas.scales import scales_are_shared, scales_factor_out, share_scales
from stdmm_proofs.lemmas.sums import mass
from stdmm_proofs.logic.objects import Value, meaning
from stdmm_proofs.logic.operands import Operand
from stdmm_proofs.logic.rules import Steps, given, induction, lemma, unfold
from stdmm_proofs.symbolic.choices import OneOf
from stdmm_proofs.symbolic.definitions import fold
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Real, over, times

THEOREM = "blocked-forward-error"


class Arithmetic(NamedTuple):
    """A block length with its accumulator's format."""

    name: str
    length: int
    format: Any

    @property
    def cut(self) -> Any:
        return (self.length - 1) * TWO**-WINDOW


_NARROW = [Arithmetic(f"blocks-of-{n}", n, BINARY32) for n in (8, 16, 32)]
Each = Annotated[Any, OneOf(*_NARROW, *(Arithmetic(f.name, 1, f) for f in (BINARY32, BINARY64)))]


def in_use(way: Any, a: Any, b: Any, length: Any) -> None:
    given(text.block_length(a.format, b.format) == way.length)
    given(text.accumulator_format(a.format, b.format) == way.format)
    given(exact.holds_its_format(a, length), exact.holds_its_format(b, length))


def is_close(way: Any, found: Any, each: Any, start: Any, stop: Any) -> Any:
    true, most = total(each, start, stop), mass(each, start, stop)
    is_near = (abs(found.real - true.real) <= most * way.cut) & (found.size <= most)
    return implies(found.is_finite, true.is_finite & is_near)


@lemma(THEOREM)
def finite_product(x: Num, y: Num) -> Steps:
    product = multiply(x, y)
    is_real = product.real == times(x.real, y.real)
    yield select(x.is_finite & y.is_finite, product.is_finite & is_real, no(product.is_finite))
    unfold(multiply)


@lemma(THEOREM)
def short_total(each: Nums) -> Steps:
    yield (total(each, 0, 1) == each[0]) & (total(each, 0, 2) == add(each[0], each[1]))
    unfold(total, total)


@lemma(THEOREM, each="way")
def step_is_close(way: Each, y: Num) -> Steps:
    x, most = (
        rounded(y, way.format, RNE, False),
        y.size * relative(way.format) + absolute(way.format),
    )
    yield implies(x.is_finite, y.is_finite & (abs(x.real - y.real) <= most))
    rounding_laws.grid_error(y.real, way.format, RNE)
    unfold(rounded)


@lemma(THEOREM)
def scaled_mass(a: Side, b: Side, start: Int, stop: Int) -> Steps:
    each, scale = products(a.elements, b.elements), scales(a, b, start)
    given((start == stop) | share_scales(a, b, start, stop - 1), start <= stop)
    given(scale.is_finite, total(each, start, stop).is_finite)
    yield mass(terms(a, b), start, stop) == times(mass(each, start, stop), scale.size)
    induction()
    scales_are_shared(a, b, start, stop - 1)
    algebra.product_size(each[stop - 1].real, scale.real)
    product_of_sum(mass(each, start, stop - 1), each[stop - 1].size, scale.size)
    finite_product(each[stop - 1], scale)
    unfold(mass, total, add)


@lemma(THEOREM, each="way")
def run_is_close(way: Each, a: Side, b: Side, length: Int, start: Int, stop: Int) -> Steps:
    in_use(way, a, b, length)
    given(start >= 0, start < stop, stop <= length, stop - start <= way.length)
    given(share_scales(a, b, start, stop - 1))
    yield is_close(way, scaled_run(a, b, start, stop), terms(a, b), start, stop)
    if way.length == 1:
        unfold(scaled_run, total, total, mass, mass)
        return
    x, y, scale = a.elements, b.elements, scales(a, b, start)
    found, true = text.run_sum(x, y, start, stop), total(products(x, y), start, stop)
    most, top = mass(products(x, y), start, stop), window(x, y, start, stop)
    runs.run_error(a, b, length, start, stop)
    sums.total_of_finite(products(x, y), start, stop)
    algebra.scaled_order(stop - start - 1, way.length - 1, top - WINDOW)
    algebra.scaled_is_a_product(way.length - 1, top - WINDOW)
    algebra.scaled_twice(1, top, -WINDOW)
    scales_factor_out(a, b, start, stop)
    scaled_mass(a, b, start, stop)
    for r, bound in (found.real - true.real, times(way.cut, most)), (found.real, most):
        algebra.product_size(r, scale.real)
        product_order(abs(r), bound, scale.size)
    product_of_product(way.cut, most, scale.size)
    product_of_sum(true.real, found.real - true.real, scale.real)
    finite_product(found, scale)
    finite_product(true, scale)
    unfold(scaled_run)


def in_parts(each: Any, start: Any, middle: Any, stop: Any) -> None:
    sums.total_in_parts(each, start, middle, stop)
    sums.mass_in_parts(each, start, middle, stop)
    sums.total_of_finite(each, start, middle)
    sums.total_of_finite(each, middle, stop)


@lemma(THEOREM, each="way")
def block_is_close(way: Each, a: Side, b: Side, length: Int, start: Int, stop: Int) -> Steps:
    in_use(way, a, b, length)
    given(
        start >= 0,
        start < stop,
        stop <= length,
        stop - start <= way.length,
        start % way.length == 0,
    )
    yield is_close(way, block_sum(a, b, start, stop), terms(a, b), start, stop)
    middle = minimum(start + text.run_length(a, b), stop)
    run_is_close(way, a, b, length, start, middle)
    run_is_close(way, a, b, length, middle, stop)
    in_parts(terms(a, b), start, middle, stop)
    short_total(text.runs(a, b, start, stop))
    unfold(block_sum, add)


@fold(lambda *_: 1)
def growth(before: Real, way: Each, start: Int, k: Int) -> Real:
    """(1 + u)^n."""
    return before * (1 + relative(way.format))


def error_bound(way: Any, count: Any, c: Any, most: Any) -> Any:
    """After `count` blocks, where the terms' magnitudes add up to `most`."""
    reach = c.size + most + absolute(way.format) / relative(way.format)
    return times(growth(way, 0, count), reach) - reach + most * way.cut


@lemma(THEOREM, each="way")
def chain_is_close(way: Each, a: Side, b: Side, length: Int, c: Num, stop: Int) -> Steps:
    in_use(way, a, b, length)
    given(stop >= 0, (stop - 1) * way.length < length, length >= 0)
    each, sums_of_blocks, end = (
        terms(a, b),
        text.blocks(a, b, 0, length),
        minimum(stop * way.length, length),
    )
    x, true, most = (
        chain(sums_of_blocks, c, way.format, 0, stop),
        total(each, 0, end),
        mass(each, 0, end),
    )
    g, floor = growth(way, 0, stop), absolute(way.format) / relative(way.format)
    is_near = abs(x.real - c.real - true.real) <= error_bound(way, stop, c, most)
    is_small = x.size + floor <= times(g, c.size + most + floor)
    yield (g >= 1) & implies(x.is_finite, c.is_finite & true.is_finite & is_near & is_small)
    induction("stop", None)
    middle, before = (stop - 1) * way.length, growth(way, 0, stop - 1)
    block_is_close(way, a, b, length, middle, end)
    in_parts(each, 0, middle, end)
    y = add(chain(sums_of_blocks, c, way.format, 0, stop - 1), sums_of_blocks[stop - 1])
    step_is_close(way, y)
    product_of_sum(c.size + mass(each, 0, middle) + floor, mass(each, middle, end), before)
    product_order(1, before, mass(each, middle, end))
    product_of_product(1 + relative(way.format), before, c.size + most + floor)
    unfold(chain, growth, total, mass, add)


def bounded(way: Any, a: Any, b: Any, c: Any) -> tuple[Any, Any, Any, Any]:
    """The core's x, which is given to be finite, the true value, the count of blocks, and P."""
    given(a.length == b.length, text.block_length(a.format, b.format) == way.length)
    given(text.accumulator_format(a.format, b.format) == way.format)
    x, true = meaning(blocked_dot(a, b, c, 0)), text.exact(a.side, b.side, a.length, meaning(c))
    return x, true, piece_count(0, a.length, way.length), mass(terms(a.side, b.side), 0, a.length)


@lemma(THEOREM, each="way")
def forward_error(way: Each, a: Operand, b: Operand, c: Value) -> Steps:
    x, true, count, most = bounded(way, a, b, c)
    is_near = abs(x.real - true.real) <= error_bound(way, count, meaning(c), most)
    yield implies(x.is_finite, true.is_finite & is_near) & (growth(way, 0, count) >= 1)
    exact.elements_fit(a)
    exact.elements_fit(b)
    chain_is_close(way, a.side, b.side, a.length, meaning(c), count)
    unfold(text.blocked, text.segment, add)


def perturb(r: Any, theta: Any) -> Any:
    """r · (1 + δ), where δ is θ with the sign of r."""
    return r + times(abs(r), theta)


@fold(lambda *_: 0)
def perturbed(before: Real, terms: Nums, theta: Real, start: Int, k: Int) -> Real:
    return before + perturb(terms[k].real, theta)


@lemma("blocked-backward-error")
def perturbations_add_up(terms: Nums, theta: Real, start: Int, stop: Int) -> Steps:
    true = total(terms, start, stop)
    given(true.is_finite)
    yield perturbed(terms, theta, start, stop) == true.real + times(mass(terms, start, stop), theta)
    induction()
    product_of_sum(mass(terms, start, stop - 1), terms[stop - 1].size, theta)
    unfold(perturbed, total, mass, add)


@lemma("blocked-backward-error", each="way")
def backward_error(way: Each, a: Operand, b: Operand, c: Value) -> Steps:
    x, true, count, most = bounded(way, a, b, c)
    g, each, size = growth(way, 0, count), terms(a.side, b.side), meaning(c).size + most
    gamma, error = g - 1 + way.cut, x.real - true.real
    theta = select(size > 0, maximum(minimum(over(error, size), gamma), -gamma), 0)
    rest = x.real - perturb(meaning(c).real, theta) - perturbed(each, theta, 0, a.length)
    floor = absolute(way.format) / relative(way.format)
    yield implies(x.is_finite, (abs(theta) <= gamma) & (abs(rest) <= (g - 1) * floor))
    forward_error(way, a, b, c)
    perturbations_add_up(each, theta, 0, a.length)
    sums.total_of_finite(each, 0, a.length)
    product_of_sum(meaning(c).size, most, theta)
    product_of_sum(size, floor, g)
    product_of_sum(g, way.cut - 1, size)
    product_of_sum(gamma, -gamma, size)
    for bound in gamma, -gamma, theta:
        algebra.ratio_against(error, size, bound)
    unfold(add)
