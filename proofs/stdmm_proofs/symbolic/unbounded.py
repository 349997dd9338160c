"""Integers of any size and real numbers, in the solver's linear arithmetic.

Whatever is not linear is a defined function, which a proof knows through lemmas.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Annotated, Any

import z3

from stdmm_proofs.symbolic.definitions import Kind, Truths, apply, defined, described, whole_number
from stdmm_proofs.symbolic.integer import Integer
from stdmm_proofs.symbolic.paths import Bool, choose, equal, fault, implies, know, select


class Unbounded(Integer):
    """Each operator gives Python's result, or records a fault. A divisor has to be positive."""

    def __init__(self, term: z3.ArithRef, is_whole: bool = True) -> None:
        self.term, self.is_whole = term, is_whole

    @classmethod
    def of(cls, x: Any) -> "Unbounded":
        if isinstance(x, Unbounded):
            return x
        if isinstance(x, Fraction):
            return cls(z3.RealVal(str(x)), False)
        if not isinstance(x, int):
            raise TypeError(f"{x!r} is not a number")
        return cls(whole_number(int(x)))

    @property
    def real(self) -> z3.ArithRef:
        term = self.term
        return _made(z3.Z3_mk_int2real(term.ctx.ref(), term.ast)) if self.is_whole else term

    def _pair(self, operand: Any) -> tuple[Any, Any, bool]:
        other = self.of(operand)
        if self.is_whole and other.is_whole:
            return self.term, other.term, True
        return self.real, other.real, False

    def _combined(self, make: Any, operand: Any) -> "Unbounded":
        x, y, is_whole = self._pair(operand)
        return Unbounded(_made(make(x.ctx.ref(), 2, (z3.Ast * 2)(x.ast, y.ast))), is_whole)

    @classmethod
    def select(cls, condition: Bool, yes: Any, otherwise: Any) -> Any:
        x, y, is_whole = cls.of(yes)._pair(otherwise)
        return yes if equal(x, y) is True else cls(choose(condition, x, y, z3.ArithRef), is_whole)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, Unbounded | int | Fraction):
            return NotImplemented
        return self if _is(other, 0) else self._combined(z3.Z3_mk_add, other)

    def __sub__(self, other: Any) -> Any:
        return self if _is(other, 0) else self._combined(z3.Z3_mk_sub, other)

    def __lt__(self, other: Any) -> Any:
        x, y, _ = self._pair(other)
        return Bool(z3.BoolRef(z3.Z3_mk_lt(x.ctx.ref(), x.ast, y.ast), x.ctx))

    def __eq__(self, other: Any) -> Any:
        return other is not None and equal(*self._pair(other)[:2])

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, int | Fraction):
            return self if _is(other, 1) else self._combined(z3.Z3_mk_mul, other)
        return whole_product(self, other)

    __rmul__ = __mul__

    def __lshift__(self, amount: Any) -> Any:
        return self * (1 << amount) if isinstance(amount, int) else _left_shift(self, amount)

    def __rlshift__(self, x: Any) -> Any:
        return _left_shift(x, self)

    def __rshift__(self, amount: Any) -> Any:
        return self // (1 << amount) if isinstance(amount, int) else _right_shift(self, amount)

    def __rrshift__(self, x: Any) -> Any:
        return _right_shift(x, self)

    def __floordiv__(self, divisor: Any) -> Any:
        if not isinstance(divisor, int):
            fault(divisor <= 0)
            return quotient(self, divisor)
        if divisor <= 0:
            raise ZeroDivisionError
        return self if divisor == 1 else Unbounded(INTEGERS.admit(self).term / divisor)

    def __mod__(self, divisor: Any) -> Any:
        return self - (self // divisor) * divisor

    def __rfloordiv__(self, x: Any) -> Any:
        return self.of(x) // self

    def __divmod__(self, divisor: Any) -> tuple[Any, Any]:
        return self // divisor, self % divisor

    def __and__(self, mask: int) -> Any:
        if mask < 0:
            return self - (self & ~mask)
        if mask == 0:
            return 0
        lowest = mask & -mask
        above = (mask + lowest) & ~mask
        return (self // lowest) % (above // lowest) * lowest + (self & (mask & (mask + lowest)))

    def __or__(self, mask: int) -> Any:
        return self + mask - (self & mask)

    def bit_length(self) -> Any:
        return select(self == 0, 0, exponent(abs(self)) + 1)


def _made(ast: Any) -> z3.ArithRef:
    return z3.ArithRef(ast, z3.main_ctx())


def _is(x: Any, constant: int) -> bool:
    return isinstance(x, int) and x == constant


def _left_shift(x: Any, amount: Any) -> Any:
    fault(INTEGERS.admit(amount) < 0)
    exact = scaled(INTEGERS.admit(x), amount)
    know(implies(amount >= 0, floor(exact) == exact))
    return floor(exact)


def _right_shift(x: Any, amount: Any) -> Any:
    fault(INTEGERS.admit(amount) < 0)
    return floor(scaled(INTEGERS.admit(x), -amount))


class Numbers(Kind):
    """Integers or reals. A Python number stays one, so that it is computed with at once."""

    def __init__(self, is_whole: bool) -> None:
        self.is_whole, self.sort = is_whole, z3.IntSort() if is_whole else z3.RealSort()

    def draw(self, name: str, *indices: Any) -> Any:
        return Unbounded(apply(name, self.sort, indices, z3.ArithRef), self.is_whole)

    def admit(self, x: Any) -> Any:
        is_whole = isinstance(x, int) or Unbounded.of(x).is_whole
        if self.is_whole and not is_whole:
            raise TypeError(f"{x!r} is not an integer")
        return x

    def leaves(self, x: Any) -> Iterator[Any]:
        yield Unbounded.of(x).term if self.is_whole else Unbounded.of(x).real


INTEGERS, REALS, TRUTHS = Numbers(True), Numbers(False), Truths()
Int = Annotated[Any, INTEGERS]
Real = Annotated[Any, REALS]
Truth = Annotated[Any, TRUTHS]


def _product(x: Any, y: Any) -> Unbounded:
    return Unbounded.of(x)._combined(z3.Z3_mk_mul, y)


def _is_constant(x: Any) -> bool:
    return isinstance(x, int | Fraction)


def _known(application: Any, value: Any) -> Any:
    """Tell the solver the value, so that it follows wherever the arguments turn out the same."""
    know(application == value)
    return value


@described
def power(result: Real, n: Int) -> Any:
    """2^n. The rest of its meaning is `powers_multiply`."""
    return (result > 0) & implies(n == 0, result == 1) & implies(n == 1, result == 2)


def powers_multiply(m: Any, n: Any) -> None:
    """Tell the solver that 2^(m + n) = 2^m · 2^n."""
    know(power(m + n) == _product(power(m), power(n)))


@defined
def scaled_by(r: Real, n: Int) -> Real:
    return _product(r, power(n))


def scaled(r: Any, n: Any) -> Any:
    """r · 2^n."""
    return _known(scaled_by(r, n), r * Fraction(2) ** n) if _is_constant(n) else scaled_by(r, n)


@described
def floor_of(result: Int, r: Real) -> Any:
    return (result <= r) & (r < result + 1)


def floor(r: Any) -> Any:
    return r // 1 if _is_constant(r) else floor_of(r)


@described
def exponent_of(result: Int, r: Real) -> Any:
    return implies(r > 0, (scaled(1, result) <= r) & (r < scaled(1, result + 1)))


def exponent(r: Any) -> Any:
    """floor(log2 r), for r > 0."""
    if not (_is_constant(r) and r > 0):
        return exponent_of(r)
    n = r.numerator.bit_length() - r.denominator.bit_length()
    return _known(exponent_of(r), n if r >= Fraction(2) ** n else n - 1)


@defined
def whole_product(i: Int, j: Int) -> Int:
    return _product(i, j)


@described
def quotient(result: Int, i: Int, j: Int) -> Any:
    """floor(i / j), for j > 0."""
    return implies(j > 0, (result * j <= i) & (i < result * j + j))


@defined
def real_product(x: Real, y: Real) -> Real:
    return _product(x, y)


def times(x: Any, y: Any) -> Any:
    """x · y."""
    is_linear = _is_constant(x) or _is_constant(y)
    return _known(real_product(x, y), x * y) if is_linear else real_product(x, y)


@described
def over(result: Real, x: Real, y: Real) -> Any:
    """x / y, for y > 0."""
    return implies(y > 0, times(result, y) == x)
