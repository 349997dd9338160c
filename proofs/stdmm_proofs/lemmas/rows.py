"""The core's sums and norms are those of clause 16, for a row of any length."""

from typing import Annotated, Any

from stdmm_proofs.clauses import functions as text
from stdmm_proofs.clauses.functions import of_row, spread, square_root
from stdmm_proofs.clauses.product import products
from stdmm_proofs.clauses.values import (
    NAN,
    ONE,
    ZERO,
    Nums,
    add,
    are_finite,
    every,
    multiply,
    total,
)
from stdmm_proofs.lemmas import algebra, codes, roots, sums
from stdmm_proofs.lemmas.algebra import by_polynomials
from stdmm_proofs.lemmas.functions import round_like_the_quotient
from stdmm_proofs.lemmas.roots import square
from stdmm_proofs.lemmas.values import is_finite
from stdmm_proofs.logic.intervals import MOMENTS, Moments, Names, Result, a_result, enclosing, ends
from stdmm_proofs.logic.objects import Optional, Value, a_value, meaning, signed, size
from stdmm_proofs.logic.operands import ValueList, ValueLists
from stdmm_proofs.logic.patterns import Listing, Such
from stdmm_proofs.logic.rules import (
    Steps,
    after_call,
    at_each_index,
    contract,
    given,
    induction,
    invariant,
    lemma,
    unfold,
)
from stdmm_proofs.symbolic.paths import all_of, implies, select
from stdmm_proofs.symbolic.unbounded import Int, Real, Truth, over, times

SUMS, VARIANCE, NORMS = "row-sums", "row-moments", "row-norms"
Sum = Annotated[Any, Names("sum", "mean", "cumsum")]
Norm = Annotated[Any, Names("rms_norm", "layer_norm")]
OptionalList = Annotated[Any, Optional(ValueLists(), list)]


def span(x: Any) -> tuple[Any, Any, Any]:
    """The row of a list of values, its start and its stop."""
    return x.pattern.row, x.pattern.start, x.pattern.stop


def add_up(x: Any) -> None:
    """Give the invariant of `total`, on this list."""
    terms, start, _ = span(x)
    invariant("total", lambda k: a_value(total(terms, start, start + k)))
    unfold(total)


@contract(SUMS, "rows.prefix_sums")
def prefix_sums(x: ValueList) -> Steps:
    terms, start, _ = span(x)

    def prefixes(count: Any) -> Listing:
        return Listing(count, lambda k: a_value(total(terms, start, start + k + 1)))

    yield prefixes(x.length)
    invariant("prefix_sums", lambda k: (prefixes(k), a_value(total(terms, start, start + k))))
    unfold(total)


@contract(SUMS, "rows.mean")
def mean(row_sum: Value, count: Int, format: Result) -> Steps:
    given(count >= 0, implies(count == 0, meaning(row_sum).is_zero))
    yield a_result(of_row(text.mean(meaning(row_sum), count)), format)
    round_like_the_quotient(over(size(row_sum), count), format)
    algebra.ratio_opposite(size(row_sum), count)
    unfold(multiply)


@contract(SUMS, "rows.row_operation", each="name")
def row_sums(name: Sum, x: ValueList, format: Result) -> Steps:
    terms, start, stop = span(x)

    def result(k: Any) -> Such:
        v = total(terms, start, start + k + 1 if name == "cumsum" else stop)
        return a_result(of_row(text.mean(v, x.length) if name == "mean" else v), format)

    yield Listing(x.length if name == "cumsum" else 1, result)
    add_up(x)


def expanded(row_sum: Any, squares: Any, n: Any, centre: Any) -> Any:
    """The sum of (x_j - μ)², multiplied out."""
    return squares - 2 * times(centre, row_sum) + times(n, square(centre))


@lemma(VARIANCE)
def one_more_square(x: Real, row_sum: Real, n: Real, centre: Real) -> Steps:
    gain = expanded(row_sum + x, square(x), n + 1, centre) - expanded(row_sum, 0, n, centre)
    yield gain == square(x - centre)
    by_polynomials()


@lemma(VARIANCE)
def spread_multiplied_out(x: Nums, centre: Real, start: Int, stop: Int) -> Steps:
    row_sum, squares = total(x, start, stop), total(products(x, x), start, stop)
    given(start <= stop, row_sum.is_finite)
    found = spread(x, centre, start, stop)
    is_same = found == expanded(row_sum.real, squares.real, stop - start, centre)
    yield squares.is_finite & (found >= 0) & is_same
    induction()
    one_more_square(x[stop - 1].real, total(x, start, stop - 1).real, stop - 1 - start, centre)
    unfold(total, spread, add, multiply)


def under_the_root(centre: Any, squares: Any, n: Any, eps: Any) -> Any:
    """The core's form of it, from n · μ and the sum of the squares."""
    return times(n, squares) - square(centre) + times(square(n), eps)


@lemma(VARIANCE)
def variance_in_one_pass(centre: Real, variance: Real, squares: Real, n: Real, eps: Real) -> Steps:
    given(squares == times(variance, n) + times(n, square(centre)))
    yield under_the_root(times(centre, n), squares, n, eps) == times(square(n), variance + eps)
    by_polynomials()


@lemma(VARIANCE)
def moments_of_a_row(is_centred: Truth, x: Nums, start: Int, stop: Int, eps: Real) -> Steps:
    row_sum, squares = total(x, start, stop), total(products(x, x), start, stop)
    given(start < stop, row_sum.is_finite)
    n, (centre, variance) = stop - start, text.mean_and_variance(is_centred, x, start, stop)
    whole = select(is_centred, row_sum.real, 0)
    is_same = under_the_root(whole, squares.real, n, eps) == times(square(n), variance + eps)
    yield squares.is_finite & (variance >= 0) & (whole == times(centre, n)) & is_same
    spread_multiplied_out(x, centre, start, stop)
    variance_in_one_pass(centre, variance, squares.real, n, eps)
    algebra.product_of_product(centre, centre, n)
    unfold(over)


def numbers(row: Any) -> list[Any]:
    return [ends(part)[0] for part in row]


@contract(VARIANCE, "rows.moments", each="name")
def moments(name: Norm, row_sum: Value, squares: Value, count: Int, eps: Value) -> Steps:
    given(is_finite(row_sum), is_finite(squares), is_finite(eps))
    centre = select(name == "layer_norm", signed(row_sum), 0)
    wanted = count, centre, under_the_root(centre, signed(squares), count, signed(eps))
    yield Such(
        MOMENTS, lambda row: all_of(a == b for a, b in zip(numbers(row), wanted, strict=True))
    )


@contract(NORMS, "rows.positive_zero")
def positive_zero(code: Int, format: Result) -> Steps:
    yield select(code == format.minus_zero, 0, code)


@lemma(NORMS)
def squares_multiply(x: Real, y: Real) -> Steps:
    yield square(times(x, y)) == times(square(x), square(y))
    for factors in (x, y, times(x, y)), (y, y, x), (x, x, square(y)):
        algebra.product_of_product(*factors)


@lemma(NORMS)
def under_one_root(w: Real, deviation: Real, r: Real) -> Steps:
    given(r > 0)
    term, root = times(w, deviation), square_root(r)
    result = times(w, over(deviation, root))
    yield square_root(over(square(term), r)) == abs(result)
    algebra.product_of_product(w, over(deviation, root), root)
    squares_multiply(result, root)
    algebra.product_size(result, result)
    algebra.ratio_against(square(term), r, square(result))
    roots.root_against(over(square(term), r), abs(result))
    unfold(over, square_root)


@contract(NORMS, "rows.normalised")
def normalised(x: Value, w: Value, b: Value, row: Moments, format: Result) -> Steps:
    n, centre, r = numbers(row)
    given(is_finite(x), r >= 0)
    deviation = times(n, signed(x)) - centre
    v = text.normalised(deviation, square_root(r), meaning(w), meaning(b))
    yield a_result(of_row(v), format)
    enclosing(times(signed(w), over(deviation, square_root(r))) + signed(b))
    under_one_root(signed(w), deviation, r)
    ratio = over(square(times(signed(w), deviation)), r)

    def bound_root(z: Any) -> None:
        for end in ends(z):
            roots.root_order(end, ratio)

    def negate(z: Any) -> None:
        for end in ends(z):
            times(-1, end)

    after_call("intervals.Interval.over", bound_root)
    after_call("series.sqrt", negate)
    after_call("intervals.rounded", lambda code: codes.codes_of_zero(code, format))
    codes.zero_has_a_code(format)
    unfold(add, multiply)


@lemma(NORMS)
def length_cancels(x: Real, centre: Real, r: Real, n: Real) -> Steps:
    given(n > 0, r > 0)
    root, deviation = square_root(r), times(n, x) - times(centre, n)
    t = over(x - centre, root)
    yield over(deviation, square_root(times(square(n), r))) == t
    squares_multiply(n, root)
    roots.root_against(times(square(n), r), times(n, root))
    algebra.product_of_sum(x - centre, centre, n)
    algebra.product_of_product(t, root, n)
    algebra.ratio_against(deviation, times(n, root), t)
    unfold(over, square_root)


@contract(NORMS, "rows.row_operation", each="name")
def row_norms(
    name: Norm, x: ValueList, format: Result, weight: OptionalList, bias: OptionalList, eps: Value
) -> Steps:
    given(is_finite(eps), signed(eps) >= 0)
    given(*(each.absent | (each.item.length == x.length) for each in (weight, bias)))
    terms, start, stop = span(x)
    centre, variance = text.mean_and_variance(name == "layer_norm", terms, start, stop)
    r = variance + signed(eps)

    def result(k: Any) -> Such:
        w, b = (
            select(each.absent, default, each.item.pattern.row[each.item.pattern.start + k])
            for each, default in ((weight, ONE), (bias, ZERO))
        )
        v = text.normalised(terms[start + k].real - centre, square_root(r), w, b)
        return a_result(of_row(select(every(are_finite(terms), start, stop), v, NAN)), format)

    yield Listing(x.length, result)
    moments_of_a_row(name == "layer_norm", terms, start, stop, signed(eps))
    sums.total_of_finite(terms, start, stop)

    def at_index(k: Any) -> None:
        sums.each(are_finite(terms), start, stop, start + k)
        length_cancels(terms[start + k].real, centre, r, stop - start)

    at_each_index(at_index)
    add_up(x)
