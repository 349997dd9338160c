"""Each operand's encodings, the multiplier, and every pair of operand formats."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.encoding import encode
from stdmm.core.formats import TF32, Format
from stdmm.core.operation import PROFILES, is_integer_pair
from stdmm.core.rounding import round_to
from stdmm.core.values import finite
from stdmm_conformance.generators import dots
from stdmm_conformance.generators.build import case
from stdmm_conformance.generators.dots import Dot, questions, requirements_for
from stdmm_conformance.generators.first_suite import OPERANDS
from stdmm_conformance.generators.pairs import ONES, PRINCIPAL, Pair, in_profiles
from stdmm_conformance.operations.drawing import band, from_ranks
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case


def telling_codes(format: Format) -> Array:
    """Every code of a small format. Of a larger one, each exponent and each bit of a fraction."""
    if format.bits <= 8:
        return np.arange(1 << format.bits, dtype=np.uint8)
    bits = format.precision - 1
    fields = range(0, (format.largest_rank >> bits) + 1, 1 if format.bits < 64 else 11)
    ranks = [field << bits | 1 << field % bits for field in fields]
    ranks += [1 << bit for bit in range(bits)] + [
        format.largest_rank - (1 << bit) for bit in range(bits)
    ]
    return from_ranks(np.array(ranks, np.int64), np.arange(len(ranks)) % 3 == 1, format)


def _decoding(pair: Pair, profile: str) -> Iterator[Case]:
    for side, format in enumerate(pair.formats):
        other = pair.formats[1 - side]
        operands = (
            telling_codes(format)[:, None],
            np.array([[encode(finite(1, 0), other)]], code_dtype(other)),
        )
        tested = "FMT-INTEGER" if format.twos_complement else "FMT-DECODE FMT-SUBNORMAL"
        yield case(
            f"codes-{'ab'[side]}/{pair.name}/{profile}",
            requirements_for(tested + (" FMT-TF32" if format == TF32 else ""), pair, profile),
            "Some encoding is misread: a subnormal, the top binade, a NaN or a negative zero.",
            pair.question(operands[side], operands[1 - side], profile),
            smoke=side == 0 and profile == "blocked",
        )


def _multiplier(pair: Pair, profile: str) -> Case:
    stream = Stream(f"multiplier/{pair.name}")
    operands = []
    for format in pair.formats:
        count, start = 1 << (format.precision - 1), encode(finite(1, 0), format)
        every = np.arange(start, start + min(count, 8), dtype=code_dtype(format))
        operands.append((every if count <= 8 else band(stream, format, (1, 12), 0, 0)[0])[:, None])
    fault = "The low bits of a product are dropped or rounded."
    tested = requirements_for("SPC-PRODUCT", pair, profile)
    question = pair.question(operands[0], operands[1], profile)
    return case(f"multiplier/{pair.name}/{profile}", tested, fault, question)


def _full_products(pair: Pair) -> Iterator[Dot]:
    """The addend takes away a product's leading bits, and leaves its last."""
    for sign in (1, -1):
        term = pair.term(pair.unit, sign, ONES)
        yield Dot({0: term}, dots.minus(round_to(dots.product(pair, term), pair.accumulator)))


def _block_length(pair: Pair) -> Iterator[Dot]:
    half, c = pair.term(pair.unit), finite(1, pair.unit + pair.accumulator.precision)
    for boundary in (1, 8, 16, 32):
        yield Dot({boundary - 1: half, boundary: half}, c)
    yield Dot({33: pair.term(pair.unit, -1 if any(f.signed for f in pair.formats) else 1, ONES)})


def cases() -> Iterator[Case]:
    """Products of one term, so that each result shows one code or one multiplication."""
    for pair, profile in in_profiles(PRINCIPAL):
        yield from _decoding(pair, profile)
        yield _multiplier(pair, profile)
    fault = "A product is rounded before it is added."
    yield from dots.constructed("fused", _full_products, PRINCIPAL, "SPC-PRODUCT", fault)
    fault = (
        "With two formats, one is narrowed to the other, or the block length follows the wrong one."
    )
    for a, b, profile in product(OPERANDS, OPERANDS, PROFILES):
        if a != b and not is_integer_pair(a, b):
            pair = Pair(a.name, b.name)
            integer = " INT-MIXED" if "int" in pair.name.replace("mxint", "") else ""
            tested = requirements_for(f"BLK-LENGTH{integer}", pair, profile)
            (question,) = questions(pair, profile, _block_length(pair))
            yield case(f"mixed/{pair.name}/{profile}", tested, fault, question)
