"""Values, their sums and products, and the notation of ranges (clauses 2 and 8)."""

from functools import cached_property
from typing import Annotated, Any

import z3

from stdmm_proofs.symbolic.definitions import Kind, Rows, apply, defined, fold, row
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import Bool, choose, equal, no, select
from stdmm_proofs.symbolic.unbounded import (
    TRUTHS,
    Int,
    Truth,
    Unbounded,
    exponent,
    floor,
    scaled,
    times,
)

_DECLARED = z3.Datatype("Value")
_DECLARED.declare("finite", ("real", z3.RealSort()))
for _name in "above", "below", "nan":
    _DECLARED.declare(_name)
_SORT = _DECLARED.create()


def _applied(function: z3.FuncDeclRef, term: Any, made: type) -> Any:
    return made(z3.Z3_mk_app(term.ctx.ref(), function.ast, 1, (z3.Ast * 1)(term.ast)), term.ctx)


class Number:
    """2.1: a real number, an infinity or NaN. Zero has no sign, and there is one NaN."""

    def __init__(self, term: z3.ExprRef) -> None:
        self.term = term

    @cached_property
    def real(self) -> Any:
        """The number itself, if it is finite."""
        return Unbounded(_applied(_SORT.real, self.term, z3.ArithRef), False)

    @cached_property
    def size(self) -> Any:
        return abs(self.real)

    @cached_property
    def is_nan(self) -> Any:
        return self == NAN

    @cached_property
    def is_infinite(self) -> Any:
        return (self == ABOVE) | (self == BELOW)

    @cached_property
    def is_finite(self) -> Any:
        return self == finite(self.real)

    @cached_property
    def is_zero(self) -> Any:
        return self == ZERO

    @cached_property
    def is_negative(self) -> Any:
        return (self == BELOW) | (self.is_finite & (self.real < 0))

    def __eq__(self, other: Any) -> Any:
        return equal(self.term, VALUES.admit(other).term)

    def __ne__(self, other: Any) -> Any:
        return no(self == other)

    def __neg__(self) -> Any:
        opposite = select(self.is_nan, NAN, infinity(self == ABOVE))
        return select(self.is_finite, finite(-self.real), opposite)

    @classmethod
    def select(cls, condition: Bool, yes: "Number", otherwise: "Number") -> "Number":
        return cls(choose(condition, yes.term, otherwise.term, z3.ExprRef))


def finite(r: Any) -> Number:
    x = Number(_applied(_SORT.finite, Unbounded.of(r).real, z3.ExprRef))
    vars(x).update(real=r, is_finite=True, is_nan=False, is_infinite=False)
    return x


def infinity(negative: Any) -> Any:
    return select(negative, BELOW, ABOVE)


NAN, ABOVE, BELOW = Number(_SORT.nan), Number(_SORT.above), Number(_SORT.below)
ZERO, ONE = finite(0), finite(1)


class Values(Kind):
    def draw(self, name: str, *indices: Any) -> Number:
        return Number(apply(name, _SORT, indices, z3.ExprRef))

    def admit(self, x: Any) -> Number:
        if not isinstance(x, Number):
            raise TypeError(f"{x!r} is not a value")
        return x


VALUES = Values()
ROWS = Rows(VALUES)
Num = Annotated[Any, VALUES]
Nums = Annotated[Any, ROWS]
Truths = Annotated[Any, Rows(TRUTHS)]


def at_most(x: Any, y: Any) -> Any:
    """x <= y in the extended reals, or else one of them is NaN."""
    in_order = x.is_finite & y.is_finite & (x.real <= y.real)
    return x.is_nan | y.is_nan | (x == BELOW) | (y == ABOVE) | in_order


def e(r: Any) -> Any:
    """2.2: the exponent of a nonzero real."""
    return exponent(abs(r))


def trunc(r: Any) -> Any:
    """2.2."""
    return select(r < 0, -floor(abs(r)), floor(abs(r)))


def two_to(n: Any) -> Any:
    return scaled(1, n)


def is_whole(r: Any) -> Any:
    return floor(r) == r


def is_multiple(r: Any, n: Any) -> Any:
    """Whether r is a multiple of 2^n."""
    return is_whole(scaled(r, -n))


def piece_count(start: Any, stop: Any, n: Any) -> Any:
    """2.2: how many pieces of length n the indices from start, and below stop, divide into."""
    return maximum(-((start - stop) // n), 0)


def piece(start: Any, stop: Any, n: Any, j: Any) -> tuple[Any, Any]:
    """2.2: the start and the stop of piece j. The last piece may be short."""
    return start + j * n, minimum(start + j * n + n, stop)


@defined
def add(x: Num, y: Num) -> Num:
    """SPC-PRODUCT, SPC-INFINITY, SPC-NAN."""
    is_invalid = x.is_nan | y.is_nan | (x.is_infinite & y.is_infinite & (x != y))
    special = select(is_invalid, NAN, select(x.is_infinite, x, y))
    return select(x.is_finite & y.is_finite, finite(x.real + y.real), special)


@defined
def multiply(x: Num, y: Num) -> Num:
    """SPC-PRODUCT, SPC-INFINITY, SPC-NAN."""
    is_invalid = x.is_nan | y.is_nan | x.is_zero | y.is_zero
    special = select(is_invalid, NAN, infinity(x.is_negative != y.is_negative))
    return select(x.is_finite & y.is_finite, finite(times(x.real, y.real)), special)


@fold(lambda *_: ZERO)
def total(before: Num, terms: Nums, start: Int, k: Int) -> Num:
    """8.1: the sum of the terms. A sum of no terms is zero."""
    return add(before, terms[k])


@fold(lambda *_: True)
def every(before: Truth, truths: Truths, start: Int, k: Int) -> Truth:
    return before & truths[k]


@row
def are_finite(terms: Nums, k: Int) -> Truth:
    return terms[k].is_finite


@row
def are_zero(terms: Nums, k: Int) -> Truth:
    return terms[k].is_zero


@row
def moved(terms: Nums, start: Int, k: Int) -> Num:
    """The same terms, with the one at `start` as index 0."""
    return terms[start + k]
