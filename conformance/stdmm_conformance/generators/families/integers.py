"""Two integer operands."""

from collections.abc import Iterator
from itertools import product

from stdmm.core.formats import INT32, Format
from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.build import (
    Row,
    case,
    codes,
    matmul,
    packings,
    transposed,
    values,
)
from stdmm_conformance.generators.first_suite import INTEGERS
from stdmm_conformance.operations.drawing import edge_codes
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import patterned, seeded

_MOST = 2**31 - 1


def _any(stream: Stream, format: Format, shape: tuple[int, int]) -> Tensor:
    return seeded(format, shape, stream.word(), 0, (1 << format.bits) - 1, signs=False)


def _questions(a: Format, b: Format, profile: str) -> Iterator[Row]:
    stream = Stream(f"integers/{a.name}/{b.name}")
    every_a, every_b = (codes(range(1 << format.bits), format) for format in (a, b))
    fault = "An encoding is misread, as with the wrong signedness."
    yield "codes-a", "FMT-INTEGER", fault, matmul(transposed(every_a), codes([1], b), profile)
    yield "codes-b", "FMT-INTEGER", fault, matmul(codes([1], a), every_b, profile)
    ends = [codes([[code] * 5 for code in edge_codes(format)], format) for format in (a, b)]
    fault = "A product or the sum of a few saturates or wraps at 8 or 16 bits."
    yield "extremes", "", fault, matmul(ends[0], transposed(ends[1]), profile)

    # The sum passes a limit of int32 in one block and, where signs allow, comes back in the next.
    back = -5 if a.signed else 0
    rows = values([[5] + [0] * 32 + [last] for last in (0, back, 5)] + [[back] + [0] * 32 + [5]], a)
    columns = transposed(values([[3] + [0] * 32 + [3 if a.signed or not b.signed else -3]] * 4, b))
    c = [_MOST - 15, _MOST - 14, -_MOST + 14, -_MOST - 1]
    fault = "The sum saturates where it should wrap, or the reverse, or does so before the end."
    yield "wrap", "INT-WRAP", fault, matmul(rows, columns, profile, c=c)
    yield "saturate", "INT-SATURATE", fault, matmul(rows, columns, profile, c=c, saturate=True)
    fault = "The sum is wrapped to int32, or rounded, before a floating result is formed."
    yield "float", "INT-FLOAT", fault, matmul(rows, columns, profile, c=c, out="binary32")
    yield (
        "float-epilogue",
        "INT-FLOAT OP-EPILOGUE",
        fault,
        matmul(rows, columns, profile, c=c, alpha=0.5, bias=-(2.0**30), out="binary32"),
    )

    for size in ((2, 3, 0), (5, 7, 67), (3, 2, 64), (1, 259, 3), (259, 1, 2), (2, 1, 130)):
        operands = _any(stream, a, (size[0], size[2])), _any(stream, b, (size[2], size[1]))
        addend = _any(stream, INT32, size[:2])
        fault = "Integer sums pass through a floating accumulator, or a tail is mishandled."
        yield (
            "x".join(map(str, size)),
            "OP-ADDEND",
            fault,
            matmul(*operands, profile, c=addend, split=32),
        )
    operands = _any(stream, a, (2, 35)), _any(stream, b, (35, 3))
    fault = "The result's rounding mode is ignored."
    yield (
        "float-down",
        "INT-FLOAT RND-MODE",
        fault,
        matmul(*operands, profile, out="bfloat16", rounding="rdn"),
    )
    for name, question in packings(matmul(*operands, profile)):
        yield name, "FMT-PACK", "Packed nibbles are swapped.", question
    if a == b or (a.name, b.name) == ("uint8", "int8"):
        length = 65_536
        long_a = patterned(a, (1, length), [a.largest_rank], {length - 1: 1})
        long_b = patterned(b, (length, 1), [b.largest_rank], {})
        fault = "A long sum is rounded, or overflows before the end."
        yield "longest", "INT-FLOAT", fault, matmul(long_a, long_b, profile, out="binary64")
        # The least value of a signed format has the greatest magnitude.
        long_a, long_b = (
            patterned(
                format, shape, [1 << format.bits - 1 if format.signed else format.largest_rank], {}
            )
            for format, shape in ((a, (1, length)), (b, (length, 1)))
        )
        start = 0 if a.signed or b.signed else _MOST
        fault = "The greatest products overflow a lane, or the sum on which saturation is judged."
        yield (
            "longest-saturate",
            "INT-SATURATE",
            fault,
            matmul(long_a, long_b, profile, c=start, saturate=True),
        )


def cases() -> Iterator[Case]:
    """Every pair of integer formats, in both profiles."""
    for a, b, profile in product(INTEGERS, INTEGERS, PROFILES):
        pair = a.name if a == b else f"{a.name}+{b.name}"
        for name, tested, fault, question in _questions(a, b, profile):
            smoke = a == b and name in ("extremes", "wrap", "saturate", "float")
            yield case(f"{name}/{pair}/{profile}", f"INT-SUM {tested}", fault, question, smoke)
