"""One element of a matrix product, in both profiles (clauses 5 to 7, 9 and 10)."""

from typing import Annotated, Any, NamedTuple

from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.formats import BINARY32, BINARY64, E8M0, FORMATS, Fmt, Formats
from stdmm_proofs.clauses.rounding import RNE, Roundings, rounded
from stdmm_proofs.clauses.values import (
    NAN,
    ONE,
    ROWS,
    VALUES,
    ZERO,
    Num,
    Nums,
    add,
    are_finite,
    are_zero,
    e,
    every,
    finite,
    multiply,
    piece,
    piece_count,
    total,
    trunc,
)
from stdmm_proofs.symbolic.choices import Choices, Record
from stdmm_proofs.symbolic.definitions import defined, fold, row
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import any_of, implies, select
from stdmm_proofs.symbolic.unbounded import INTEGERS, TRUTHS, Int, floor, quotient, scaled

WINDOW = 34


class Operand(NamedTuple):
    """A row of A or a column of B: its unscaled elements, and its scales as they are stored."""

    format: Any
    elements: Any
    is_scaled: Any
    scale_format: Any
    block: Any
    scales: Any
    tensor_scale: Any


@row
def no_scales(k: Int) -> Num:
    return ONE


def unscaled(format: Any, elements: Any) -> Operand:
    return Operand(format, elements, False, E8M0, 32, no_scales(), ONE)


def is_layout(scale_format: Any, block: Any) -> Any:
    """10.1."""
    return any_of(
        [
            (scale_format == "e8m0") & (block == 32),
            (scale_format == "ue4m3") & (block == 16),
            (scale_format == "binary32") & (block > 0) & (block % 32 == 0),
        ]
    )


class Operands(Record):
    def __init__(self) -> None:
        formats = Formats(*table.OPERANDS)
        super().__init__(Operand, formats, ROWS, TRUTHS, FORMATS, INTEGERS, ROWS, VALUES)

    def holds(self, x: Any) -> Any:
        is_valid = x.format.among(*table.ELEMENTS) & is_layout(x.scale_format, x.block)
        return x.format.among(*table.OPERANDS) & implies(x.is_scaled, is_valid)


Side = Annotated[Any, Operands()]


class Attributes(NamedTuple):
    """5.1. A `split` of 0 stands for none."""

    profile: Any
    result: Any
    rounding: Any
    saturate: Any
    split: Any


def is_split(split: Any) -> Any:
    return (split >= 0) & (split % 32 == 0)


PROFILES = Choices(("exact", "blocked"))


class Choosable(Record):
    def __init__(self) -> None:
        results = Formats(*table.FLOATING_RESULTS, "int32")
        super().__init__(Attributes, PROFILES, results, Roundings(False), TRUTHS, INTEGERS)

    def holds(self, x: Any) -> Any:
        return super().holds(x) & is_split(x.split)


def as_scale(x: Any) -> Any:
    """SCL-SPECIAL."""
    return select(x.is_finite, x, NAN)


@defined
def scale(x: Side, k: Int) -> Num:
    """SCL-LAYOUT."""
    return select(x.is_scaled, as_scale(x.scales[quotient(k, x.block)]), ONE)


def scales(a: Any, b: Any, k: Any) -> Any:
    return multiply(scale(a, k), scale(b, k))


@row
def products(a: Nums, b: Nums, k: Int) -> Num:
    return multiply(a[k], b[k])


@row
def terms(a: Side, b: Side, k: Int) -> Num:
    return multiply(multiply(a.elements[k], b.elements[k]), scales(a, b, k))


def exact(a: Any, b: Any, length: Any, c: Any) -> Any:
    """EXA-SUM, SCL-EXACT, INT-SUM: x."""
    return add(c, total(terms(a, b), 0, length))


def either(a: Any, b: Any, *names: str) -> Any:
    return a.among(*names) | b.among(*names)


def block_length(a: Any, b: Any) -> Any:
    """BLK-LENGTH, INT-MIXED: L, for these formats."""
    narrow = select(either(a, b, "tf32"), 8, select(either(a, b, "binary16", "bfloat16"), 16, 32))
    return select(either(a, b, *table.WIDE), 1, narrow)


def accumulator_format(a: Any, b: Any) -> Any:
    """BLK-START, BLK-WIDE."""
    return select(either(a, b, "binary64"), BINARY64, BINARY32)


def has_ue4m3(a: Any, b: Any) -> Any:
    return any_of(x.is_scaled & (x.scale_format == "ue4m3") for x in (a, b))


def run_length(a: Any, b: Any) -> Any:
    """SCL-BLOCKED."""
    length = block_length(a.format, b.format)
    return select((length == 32) & has_ue4m3(a, b), 16, length)


def all_zero(a: Any, b: Any, start: Any, stop: Any) -> Any:
    return every(are_zero(products(a, b)), start, stop)


def all_finite(a: Any, b: Any, start: Any, stop: Any) -> Any:
    return every(are_finite(products(a, b)), start, stop)


def exponents(a: Any, b: Any, k: Any) -> Any:
    return e(a[k].real) + e(b[k].real)


@fold(lambda *_: 0)
def window(before: Int, a: Nums, b: Nums, start: Int, k: Int) -> Int:
    """BLK-EXPONENT: E, where some product is not zero."""
    own = exponents(a, b, k)
    greatest = select(all_zero(a, b, start, k), own, maximum(before, own))
    return select(products(a, b)[k].is_zero, before, greatest)


@fold(lambda *_: 0)
def units(before: Int, terms: Nums, unit: Int, start: Int, k: Int) -> Int:
    """BLK-CUT: the sum of trunc(term / u), where u = 2^unit."""
    return before + trunc(scaled(terms[k].real, -unit))


@defined
def run_sum(a: Nums, b: Nums, start: Int, stop: Int) -> Num:
    """7.2: steps 1 and 2, or what replaces them."""
    unit = window(a, b, start, stop) - WINDOW
    cut = finite(scaled(units(products(a, b), unit, start, stop), unit))
    summed = select(all_zero(a, b, start, stop), ZERO, cut)
    return select(all_finite(a, b, start, stop), summed, total(products(a, b), start, stop))


@defined
def scaled_run(a: Side, b: Side, start: Int, stop: Int) -> Num:
    """SCL-BLOCKED, BLK-WIDE: a run's sum, or a wide operand's one product, times its scales."""
    x, y, is_wide = a.elements, b.elements, either(a.format, b.format, *table.WIDE)
    summed = select(is_wide, products(x, y)[start], run_sum(x, y, start, stop))
    return multiply(summed, scales(a, b, start))


@row
def runs(a: Side, b: Side, start: Int, stop: Int, j: Int) -> Num:
    return scaled_run(a, b, *piece(start, stop, run_length(a, b), j))


@defined
def block_sum(a: Side, b: Side, start: Int, stop: Int) -> Num:
    """SCL-BLOCKED: S."""
    return total(runs(a, b, start, stop), 0, piece_count(start, stop, run_length(a, b)))


@row
def blocks(a: Side, b: Side, start: Int, stop: Int, j: Int) -> Num:
    """BLK-ORDER."""
    return block_sum(a, b, *piece(start, stop, block_length(a.format, b.format), j))


def accumulated(accumulator: Any, addend: Any, format: Any) -> Any:
    """BLK-ACCUMULATE, BLK-OVERFLOW."""
    return rounded(add(accumulator, addend), format, RNE, False)


@fold(lambda sums, c, *_: c)
def chain(before: Num, sums: Nums, c: Num, format: Fmt, start: Int, j: Int) -> Num:
    """BLK-START, BLK-ORDER."""
    return accumulated(before, sums[j], format)


@defined
def segment(a: Side, b: Side, start: Int, stop: Int, c: Num) -> Num:
    """The final accumulator of these indices."""
    count = piece_count(start, stop, block_length(a.format, b.format))
    return chain(blocks(a, b, start, stop), c, accumulator_format(a.format, b.format), 0, count)


@row
def segments(a: Side, b: Side, length: Int, c: Num, split: Int, j: Int) -> Num:
    """BLK-SPLIT."""
    return segment(a, b, *piece(0, length, split, j), select(j == 0, c, ZERO))


def segment_count(length: Any, split: Any) -> Any:
    return maximum(-quotient(-length, split), 0)


@defined
def blocked(a: Side, b: Side, length: Int, c: Num, split: Int) -> Num:
    """BLK-ORDER, BLK-SPLIT: x."""
    parts = total(segments(a, b, length, c, split), 0, segment_count(length, split))
    return select((split > 0) & (length > 0), parts, segment(a, b, 0, length, c))


def are_integers(a: Any, b: Any) -> Any:
    return a.among(*table.INTEGER) & b.among(*table.INTEGER)


def inner_product(a: Any, b: Any, length: Any, c: Any, attributes: Any) -> Any:
    """OP-ADDEND, OP-EMPTY, EXA-SPLIT, INT-SUM, INT-MIXED: x."""
    is_exact = (attributes.profile == "exact") | are_integers(a.format, b.format)
    return select(is_exact, exact(a, b, length, c), blocked(a, b, length, c, attributes.split))


def epilogue(x: Any, alpha: Any, beta: Any, bias: Any, has_no_bias: Any) -> Any:
    """OP-EPILOGUE, OP-BETA-ZERO, OP-ALPHA-ZERO: the value to be projected."""
    product = multiply(alpha, x)
    return select(has_no_bias | beta.is_zero, product, add(product, multiply(beta, bias)))


def with_tensor_scales(alpha: Any, a: Any, b: Any) -> Any:
    """SCL-TENSOR."""
    return multiply(alpha, multiply(as_scale(a.tensor_scale), as_scale(b.tensor_scale)))


def int32(x: Any, saturate: Any) -> Any:
    """INT-WRAP, INT-SATURATE, for a whole x."""
    n = floor(x.real)
    clamped, wrapped = minimum(maximum(n, -(2**31)), 2**31 - 1), (n + 2**31) % 2**32 - 2**31
    return finite(select(saturate, clamped, wrapped))


def result(x: Any, attributes: Any, alpha: Any, *added: Any) -> Any:
    """OP-EPILOGUE, INT-FLOAT: the value of the result. `added` is as in `epilogue`."""
    _, format, how, saturate, _ = attributes
    projected = rounded(epilogue(x, alpha, *added), format, how, saturate)
    return select(format == "int32", int32(x, saturate), projected)


def element(
    a: Any, b: Any, length: Any, attributes: Any, c: Any = ZERO, alpha: Any = ONE, *added: Any
) -> Any:
    """OP-ELEMENT: the value of one result. The defaults are those of 5.1."""
    x = inner_product(a, b, length, c, attributes)
    return result(x, attributes, with_tensor_scales(alpha, a, b), *added or (ONE, ZERO, True))
