"""The causal product."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.core.formats import BFLOAT16, BINARY32
from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.build import Row, case, causal
from stdmm_conformance.generators.first_suite import FORMATS, SCALE_RULES, SCALED_FORMATS
from stdmm_conformance.operations.drawing import ordinary, special_codes
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case


def _questions(name: str, profile: str) -> Iterator[Row]:
    stream = Stream(f"causal/{name}")
    scales = (float(np.float32(0.3)), float(np.float32(0.07))) if name == "nvfp4" else (None, None)

    def asked(
        p: Tensor, v: Tensor, offset: int, rule: str = "floor", out: str | None = None
    ) -> Question:
        return causal(p, v, name, profile, offset, rule, scales, out)

    p, v = ordinary(stream, BFLOAT16, (36, 36), 9), ordinary(stream, BFLOAT16, (36, 2), 9)
    fault = "The diagonal tile is quantized, the past is not, or masked entries of P are read."
    yield "whole", "CAU-STEPS CAU-FUTURE CAU-TOKEN", fault, asked(p, v, 0)
    for position in (0, 17, 31, 32, 35):
        row = Tensor(p.codes[position : position + 1, : position + 1], BFLOAT16)
        question = asked(row, Tensor(v.codes[: position + 1], BFLOAT16), position)
        yield (
            f"token-{position}",
            "CAU-TOKEN",
            "A row computed alone differs from the same row of the whole.",
            question,
        )

    p, v = ordinary(stream, BFLOAT16, (6, 100), 9), ordinary(stream, BFLOAT16, (100, 3), 9)
    fault = "Tiles are counted from the first row given, or the two steps are joined wrongly."
    yield "offset", "CAU-STEPS CAU-TOKEN", fault, asked(p, v, 93)
    yield "narrow-result", "CAU-STEPS", fault, asked(p, v, 61, out="bfloat16")
    for rule in SCALE_RULES[1:] if name != "nvfp4" else ():
        yield (
            f"rule-{rule}",
            f"CAU-STEPS QNT-{rule.upper()}",
            "The scale rule is ignored.",
            asked(p, v, 45, rule),
        )

    infinity, _, nan = special_codes(BFLOAT16)[:3]
    p_codes, v_codes = p.codes.copy(), v.codes.copy()
    p_codes[np.triu(np.ones(p_codes.shape, bool), 61)] = nan
    v_codes[63, 0], v_codes[65, 1], v_codes[70, 2] = infinity, nan, BFLOAT16.largest_rank
    question = asked(Tensor(p_codes, BFLOAT16), Tensor(v_codes, BFLOAT16), 60)
    yield (
        "future-specials",
        "CAU-FUTURE",
        "A masked term is multiplied by zero, so a later NaN leaks.",
        question,
    )
    p_codes, v_codes = p.codes.copy(), v.codes.copy()
    p_codes[:, 3], p_codes[::2, 35] = 0, 0
    v_codes[3, 0], v_codes[35, 1] = infinity, infinity
    question = asked(Tensor(p_codes, BFLOAT16), Tensor(v_codes, BFLOAT16), 40)
    fault = "A zero weight is taken for a mask, and hides an infinity in the past."
    yield "past-specials", "CAU-STEPS SPC-NAN", fault, question
    for source in ("binary16", BINARY32.name):
        p, v = (ordinary(stream, FORMATS[source], shape, 6) for shape in ((4, 90), (90, 2)))
        yield (
            source,
            "CAU-STEPS",
            "The diagonal tile is narrowed, or has the wrong block length.",
            asked(p, v, 85),
        )


def cases() -> Iterator[Case]:
    """Every quantized format, in both profiles."""
    for scaled, profile in product(SCALED_FORMATS, PROFILES):
        for name, tested, fault, question in _questions(scaled, profile):
            smoke = scaled == "mxfp4" and name in ("token-35", "future-specials")
            yield case(f"{name}/{scaled}/{profile}", tested, fault, question, smoke)
