"""The ten properties, and the trials of each."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from stdmm_conformance.survey import accuracy, bias, dense, probes
from stdmm_conformance.survey.columns import Column
from stdmm_conformance.survey.sizes import Size
from stdmm_conformance.survey.trials import Trial

HOLDS, FAILS, UNTESTED, INAPPLICABLE = "holds", "fails", "untested", "n/a"

Trials = Callable[[Column, Size], Iterator[Trial]]


class Property(NamedTuple):
    """`inapplicable` says why a format may have no trial of it."""

    holds_if: str
    trials: Trials
    inapplicable: str = ""


def _on_both_sides(*designs: Callable[[Column, str], list[probes.Dot]]) -> Trials:
    def trials(column: Column, size: Size) -> Iterator[Trial]:
        for design in designs:
            for side in "ab":
                yield from probes.trials(design(column, side), side, size)

    return trials


def _overflow(column: Column, size: Size) -> Iterator[Trial]:
    return chain(_on_both_sides(probes.large_sums)(column, size), probes.long_sum(column))


def _bound(column: Column, size: Size) -> Iterator[Trial]:
    return chain(accuracy.cancellations(column, size), dense.within_bound(column, size))


PROPERTIES = {
    "repeatable": Property("the same call gives the same bits", dense.repeatable),
    "batch-invariant": Property(
        "an element does not change with M, N or its position", dense.batch_invariant
    ),
    "full-operands": Property(
        "no operand is silently narrowed, as to tf32",
        _on_both_sides(probes.operand_bits, probes.operand_range),
    ),
    "subnormal-operands": Property(
        "subnormal operands are kept",
        _on_both_sides(probes.subnormal_operands),
        "the format has no subnormals",
    ),
    "subnormal-results": Property(
        "subnormal results are kept",
        _on_both_sides(probes.subnormal_results),
        "no product of these operands is subnormal in the result",
    ),
    "no-early-overflow": Property(
        "a sum that a binary32 accumulator holds does not overflow on the way", _overflow
    ),
    "special-values": Property(
        "infinities and NaN come out where they should, whatever their bits",
        _on_both_sides(probes.special_values),
        "the format has no infinity or NaN",
    ),
    "exact-integers": Property("small integers multiply and add exactly", dense.exact_integers),
    "unbiased": Property(
        "errors do not lean to one sign, or toward zero",
        bias.unbiased,
        "the operands cannot make a sum of two products that the result has to round",
    ),
    "within-bound": Property(
        "every error is within a bound that any binary32 accumulation meets", _bound
    ),
}
