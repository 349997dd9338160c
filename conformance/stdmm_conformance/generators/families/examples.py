"""The worked examples of the standard's clauses on the two profiles."""

from collections.abc import Iterator
from typing import Any

from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.build import case, dot
from stdmm_conformance.suite.case import Case

_H, _BIG, _GAP = 1.5 * 2**17, 2.0**64, [0] * 14

# Name, a, b, options, the requirement of `blocked` that it shows, and the fault.
_EXAMPLES: list[tuple[str, list[float], list[float], dict[str, Any], str, str]] = [
    (
        "last-bit",
        [2**17, 1, -(2**17)],
        [2**17, 1, 2**17],
        {},
        "BLK-CUT",
        "The window is too narrow.",
    ),
    (
        "past-the-window",
        [2**18, 1, -(2**18)],
        [2**17, 1, 2**17],
        {},
        "BLK-CUT",
        "A window is too wide for blocked, or too narrow for exact.",
    ),
    (
        "exponent-sum",
        [_H, 1, -_H],
        [_H, 1, _H],
        {},
        "BLK-EXPONENT",
        "E comes from the normalised product, not from the operands' exponents.",
    ),
    (
        "factoring",
        [2**18, 1.5, -_H],
        [1.125 * 2**17, 1, _H],
        {},
        "BLK-EXPONENT",
        "E ignores how a product is factored.",
    ),
    (
        "subnormal-exponent",
        [2**-24, 2**-24, -(2**-24)],
        [2**10, 2**-24, 2**10],
        {"formats": "binary16"},
        "BLK-EXPONENT FMT-SUBNORMAL",
        "A subnormal's exponent is read from its encoding, not from its value.",
    ),
    (
        "addend",
        [1, 2**-12],
        [1, 2**-12],
        {"c": 2**24},
        "BLK-ACCUMULATE BLK-START OP-ADDEND",
        "c sets the window, or the products' sum is rounded before c is added.",
    ),
    (
        "rounding-a-block",
        [4096, 1, *_GAP, 1],
        [4096, 1, *_GAP, 1],
        {},
        "BLK-ACCUMULATE BLK-LENGTH",
        "The number of roundings is wrong: blocked has one a block, and exact one in all.",
    ),
    (
        "narrow-result",
        [1, 2**-8, 2**-15],
        [1, 1, 2**-15],
        {"out": "bfloat16"},
        "BLK-ACCUMULATE OP-EPILOGUE",
        "A narrow result passes through binary32 in exact, or does not in blocked.",
    ),
    ("huge-products", [_BIG, _BIG], [_BIG, -_BIG], {}, "SPC-PRODUCT", "A product overflows."),
    (
        "accumulator-overflow",
        [_BIG, *_GAP, 0, _BIG],
        [_BIG, *_GAP, 0, -_BIG],
        {},
        "BLK-OVERFLOW",
        "A partial sum overflows in exact, or does not in blocked.",
    ),
    ("no-negative-zero", [-(2**-100)], [2**-100], {}, "SPC-ZERO", "An underflow keeps its sign."),
]


def cases() -> Iterator[Case]:
    """Each example, in both profiles."""
    for name, a, b, options, shown, fault in _EXAMPLES:
        for profile in PROFILES:
            tested = shown.split()
            if profile == "exact":
                tested = ["EXA-SUM", *(id for id in tested if not id.startswith("BLK"))]
            question = dot(a, b, profile=profile, **{"formats": "bfloat16"} | options)
            yield case(f"{name}/{profile}", " ".join(tested), fault, question, smoke=True)
