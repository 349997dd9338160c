"""Kinds of fault that users of real libraries have reported, each as a small input."""

from collections.abc import Iterator
from math import inf, nan

import numpy as np

from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.build import (
    Row,
    Scaled,
    case,
    codes,
    convert,
    dot,
    matmul,
    quantize,
    transposed,
    values,
)
from stdmm_conformance.suite.case import Case


def _products(profile: str) -> Iterator[Row]:
    summed = "EXA-SUM" if profile == "exact" else "BLK-CUT"
    big = 2**12
    for name, rows, columns in (("", 1, 1), ("/among-others", 17, 9)):
        yield (
            f"batch-dependent-row{name}",
            f"OP-ELEMENT {summed}",
            "Partial sums are rounded in an order that changes with the number of rows.",
            dot([[big, 1, 1, -big]] * rows, [[big, 1, 1, big]] * columns, "bfloat16", profile),
        )
    yield (
        "binary32-narrowed",
        "FMT-MIXED",
        "binary32 operands are narrowed to tf32 when M and N exceed 1.",
        dot([[4097]] * 2, [[1]] * 2, "binary32", profile),
    )
    yield (
        "split-k-in-bfloat16",
        summed,
        "The partial sums of a split K are kept in bfloat16.",
        dot([256, 1, -256, 0], [1, 1, 1, 1], "bfloat16", profile),
    )
    yield (
        "short-8-bit-accumulator",
        summed,
        "The accumulator for 8-bit operands has too few bits.",
        dot([16] + [1 / 8] * 31, [16] + [1 / 8] * 31, "e4m3", profile),
    )
    yield (
        "subnormals-flushed",
        "FMT-SUBNORMAL",
        "Subnormal operands are flushed to zero.",
        dot([2**-15], [1024], "binary16", profile),
    )
    yield (
        "small-integers-inexact",
        f"OP-ADDEND {summed}",
        "Terms of the other sign than c are complemented, not negated.",
        dot([3, 8], [8, 4], "binary16", profile, c=-1),
    )
    yield (
        "intermediate-overflow",
        "SPC-PRODUCT",
        "Products or partial sums are held in the operands' format, and overflow.",
        dot([256, 256], [256, -255], "binary16", profile),
    )
    yield (
        "bias-after-rounding",
        "OP-EPILOGUE",
        "The bias is added after the result has been rounded.",
        dot([256, 1], [1, 1], "bfloat16", profile, bias=1, out="bfloat16"),
    )
    yield (
        "integer-pairs-saturate",
        "INT-SUM",
        "The sum of two integer products saturates at 16 bits.",
        dot([255, 255], [127, 127], ("uint8", "int8"), profile),
    )
    yield (
        "zero-beta-reads-bias",
        "OP-BETA-ZERO",
        "The bias is read although beta is 0.",
        dot([2], [3], "binary32", profile, beta=0, bias=nan),
    )
    yield (
        "infinities-in-tail",
        "SPC-INFINITY",
        "The tail of an odd K is masked by multiplying with zero.",
        dot([inf, 0, -inf], [1, 1, -1], "bfloat16", profile),
    )
    yield (
        "empty-k",
        "OP-EMPTY",
        "With K = 0 the result is never written.",
        dot(np.zeros((2, 0)), np.zeros((3, 0)), "binary32", profile),
    )


def _scaled_products(profile: str) -> Iterator[Row]:
    one, unit = values([1], "e4m3"), codes([0x7F], "e8m0")
    least, greatest = (Scaled("mxfp8-e4m3", one, codes([code], "e8m0")) for code in (0x00, 0xFE))
    yield (
        "e8m0-zero-code",
        "FMT-SCALE",
        "The e8m0 code 00 is read as zero, not as 2^-127.",
        matmul(least, greatest, profile),
    )
    yield (
        "nibbles-swapped",
        "FMT-PACK",
        "The first of two packed elements is taken from the high nibble.",
        matmul(
            Scaled("mxfp4", values([1, 6], "e2m1"), unit, packed=True),
            Scaled("mxfp4", transposed(values([1, 0], "e2m1")), unit),
            profile,
        ),
    )


def _conversions() -> Iterator[Row]:
    yield (
        "tf32-cut",
        "CVT-VALUE FMT-TF32",
        "binary32 is cut to tf32, not rounded.",
        convert(values([1 + 3 * 2**-12]), "tf32"),
    )
    yield (
        "double-rounding",
        "CVT-VALUE",
        "A conversion from binary64 passes through binary32.",
        convert(values([1 + 2**-8 + 2**-30], "binary64"), "bfloat16"),
    )
    yield (
        "e4m3-overflow",
        "RND-OVERFLOW",
        "e4m3 overflows at the wrong threshold, or saturates unasked.",
        convert(values([464, 465]), "e4m3"),
    )
    yield (
        "e4m3-overflow/saturate",
        "RND-SATURATE",
        "e4m3 gives NaN although saturation was asked for.",
        convert(values([464, 465]), "e4m3", saturate=True),
    )
    yield (
        "fnuz-negative-zero",
        "CVT-ZERO",
        "A negative underflow gives the code 80, which is NaN in an fnuz format.",
        convert(values([-(2**-12)]), "e4m3fnuz"),
    )
    for rule in ("floor", "rceil"):
        yield (
            f"mx-scale-rule/{rule}",
            f"QNT-{rule.upper()}",
            "The scale follows another rule than the one asked for.",
            quantize(values([500]), "mxfp8-e4m3", rule),
        )
    yield (
        "floating-log2",
        "QNT-FLOOR",
        "The scale's exponent comes from a floating-point logarithm.",
        quantize(values([256 - 2**-16]), "mxfp8-e4m3"),
    )


def cases() -> Iterator[Case]:
    """Products in both profiles, then conversions and quantizations."""
    for profile in PROFILES:
        for name, tested, fault, question in (*_products(profile), *_scaled_products(profile)):
            yield case(f"{name}/{profile}", tested, fault, question, smoke=True)
    for row in _conversions():
        yield case(*row, smoke=True)
