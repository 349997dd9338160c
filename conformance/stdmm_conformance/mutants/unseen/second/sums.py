"""Faults of integer sums and of block scales."""

from math import nan

from stdmm.core.blocked import cut
from stdmm.core.formats import BINARY32, INT32, UE4M3, Format
from stdmm.core.rounding import round_to
from stdmm.core.values import NAN, ONE, ZERO, Value, add, finite, multiply, total
from stdmm_conformance.mutants.arithmetic import Values, wrapped
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import is_floating
from stdmm_conformance.mutants.unseen.places import fault, in_blocked


def _saturated_before_addend(job: Product, c: Value, terms: Values) -> Value:
    return add(c, round_to(total(terms), INT32, saturate=True))


def _borrow_from_neighbour(job: Product, a: Line, b: Line, c: Value) -> Value:
    lower, job.kept = job.kept, Product.inner(job, a, b, ZERO)
    return total([c, job.kept, finite(-1 if job.column % 2 and cut(lower, 0) < 0 else 0, 0)])


def _cells_of_24_bits(job: Product, products: Values) -> Value:
    cells = (total(products[k : k + 256]) for k in range(0, len(products), 256))
    return finite(sum(wrapped(cut(x, 0), 24) for x in cells), 0)


def _second_nan_unflagged(job: Product, side: str) -> list[Line]:
    def read(line: Line) -> list[Value]:
        return [finite(480, 0) if n % 2 and x == NAN else x for n, x in enumerate(line.scales)]

    return [x._replace(scales=read(x)) if x.group == 16 else x for x in Product.lines(job, side)]


def _promoted_by_scale_block(
    job: Product, a: Line, b: Line, segment: range, accumulator: Value
) -> Value:
    bare = [x._replace(scales=[ONE]) for x in (a, b)]
    for run in job.runs(a, b, segment):
        x = Product.chain(job, bare[0], bare[1], range(run[0], run[-1] + 1), ZERO)
        accumulator = job.round(add(accumulator, multiply(x, job.scales(a, b, run[0]))))
    return accumulator


def _scales_enabled_by_a(job: Product, a: Line, b: Line, k: int) -> Value:
    number = k // a.group
    while number and a.scales[number] == a.scales[number - 1]:
        number -= 1
    return Product.scales(job, a, b, number * a.group)


def _scale_formats(job: Product) -> set[Format]:
    return {job.inputs[name].format for name in ("a_scales", "b_scales") if name in job.inputs}


fault(
    "2-saturated-before-addend",
    "the sum of the products saturates to int32 before c is added",
    "INT-SATURATE",
    "uint8",
    when=lambda job: job.result == INT32 and job.setting("saturate") and job.depth > 33025,
    witness=lambda at: at.dot([(255, 255)] * 33026, c=-(2**30), saturate=True),
    exact_sum=_saturated_before_addend,
    scope=LIBRARY,
)
fault(
    "2-borrow-from-neighbour",
    "two columns share a wide multiplier, and a negative sum in the lower borrows from the upper",
    "INT-SUM",
    "int8 int4 uint8+int8",
    when=lambda job: not is_floating(job) and job.columns > 1,
    witness=lambda at: at.product([[1]], [[-1, 1]]),
    inner=_borrow_from_neighbour,
)
fault(
    "2-cells-of-24-bits",
    "cells of 24 signed bits are drained each 256 products, too late where both sides are unsigned",
    "INT-SUM",
    "uint8",
    when=lambda job: not is_floating(job) and job.depth > 129,
    witness=lambda at: at.dot([(255, 255)] * 130),
    finite_sum=_cells_of_24_bits,
)
fault(
    "2-second-scale-nan-unflagged",
    "only the first of a block's two ue4m3 scales is tested for NaN, and the second is read as 480",
    "SCL-SPECIAL",
    "nvfp4",
    when=lambda job: UE4M3 in _scale_formats(job) and job.depth > 16,
    witness=lambda at: at.dot({16: (1, 1)}, scales=([[1, nan]], 1)),
    lines=_second_nan_unflagged,
)
in_blocked(
    "2-promoted-by-scale-block",
    "the blocks under one binary32 scale have their own accumulator, which is scaled once",
    "SCL-BLOCKED",
    "e4m3-binary32-128",
    when=lambda job: _scale_formats(job) == {BINARY32} and job.depth > 32,
    witness=lambda at: at.dot({0: (1, 1), 32: (1, 1)}, c=at.edge),
    chain=_promoted_by_scale_block,
    scope=ANY,
)
fault(
    "2-scales-enabled-by-a",
    "the register of the scales' product is loaded only when A's scale changes",
    "SCL-LAYOUT",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp4 mxint8",
    when=lambda job: (
        "a_scales" in job.inputs
        and job.setting("a_scaled") == job.setting("b_scaled")
        and job.inputs["a_scales"].codes.shape[1] > 1
    ),
    witness=lambda at: at.dot({32: (1, 1)}, scales=(1, [[1], [2]])),
    scales=_scales_enabled_by_a,
)
