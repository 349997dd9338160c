"""How near a scaled run, a block sum and one rounding of the accumulator are to the truth."""

from typing import Annotated, Any, NamedTuple

from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses.formats import BINARY32, BINARY64
from stdmm_proofs.clauses.product import (
    WINDOW,
    Side,
    block_sum,
    products,
    scaled_run,
    scales,
    terms,
    window,
)
from stdmm_proofs.clauses.rounding import RNE, rounded
from stdmm_proofs.clauses.table import TWO
from stdmm_proofs.clauses.values import Num, Nums, add, multiply, total
from stdmm_proofs.lemmas import algebra, exact, rounding_laws, runs, sums
from stdmm_proofs.lemmas.algebra import product_of_product, product_of_sum, product_order
from stdmm_proofs.lemmas.rounding_laws import absolute, relative
from stdmm_proofs.lemmas.scales import scales_are_shared, scales_factor_out, share_scales
from stdmm_proofs.lemmas.sums import mass
from stdmm_proofs.logic.rules import Steps, given, induction, lemma, unfold
from stdmm_proofs.symbolic.choices import OneOf
from stdmm_proofs.symbolic.integer import minimum
from stdmm_proofs.symbolic.paths import implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, times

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
