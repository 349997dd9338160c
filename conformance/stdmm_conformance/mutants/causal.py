"""Faults in the causal product."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import stdmm
from stdmm_conformance.mutants.mutant import ANY, BOTH, Mutant
from stdmm_conformance.mutants.quantizers import QUANTIZED
from stdmm_conformance.mutants.steps import with_attributes, with_codes
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.base import answer_from_result
from stdmm_conformance.targets.reference import REFERENCE


def _causal(tile: int, masked: bool, past_as: str, question: Question) -> Answer | None:
    """Quantize up to the last multiple of `tile`, or with a tile of 0, everything."""
    if question.operation != "causal_matmul":
        return None
    attributes, ((p, v), keywords) = question.attributes, question.call()
    scales = keywords.get("tensor_scales", (None, None))
    options: dict[str, Any] = {"arithmetic": question.profile, "engine": "reference"}
    quantize = partial(
        stdmm.quantize,
        format=attributes["scaled"],
        scale_rule=attributes["scale_rule"],
        engine="reference",
    )
    rows = []
    for row, weights in enumerate(np.tril(p, attributes["offset"]).astype(p.dtype)):
        position = attributes["offset"] + row
        start = position - position % tile if tile else len(v)
        stop = max(start, position + 1 if masked else min(start + tile, len(v)))
        sides = (
            quantize(weights[:start], tensor_scale=scales[0]),
            quantize(v[:start], axis=0, tensor_scale=scales[1]),
        )
        past = stdmm.matmul(
            *sides, out_format="bfloat16" if past_as == "bfloat16" else None, **options
        )
        addend: dict[str, Any] = {"bias" if past_as == "bias" else "c": past}
        rows.append(
            stdmm.matmul(
                weights[start:stop],
                v[start:stop],
                out_format=attributes["out_format"],
                **addend,
                **options,
            )
        )
    return answer_from_result(np.stack(rows), question)


def mutants() -> Iterator[Mutant]:
    """Each fault."""

    def wrong(name: str, fault: str, requirement: str, answer: Any, profiles: Any = BOTH) -> Mutant:
        return Mutant(
            f"causal-{name}",
            fault,
            requirement,
            answer,
            "causal_matmul",
            profiles,
            QUANTIZED,
            (),
            ANY,
        )

    def rewritten(change: Callable[[Question], Question], question: Question) -> Answer | None:
        return REFERENCE.answer(change(question)) if question.operation == "causal_matmul" else None

    yield wrong(
        "plain",
        "the diagonal tile is quantized, so later tokens leak",
        "CAU-FUTURE",
        partial(_causal, 0, True, "c"),
    )
    yield wrong(
        "masked-by-zero",
        "masked terms are multiplied by zero",
        "CAU-FUTURE",
        partial(_causal, 32, False, "c"),
    )
    for tile in (16, 64):
        yield wrong(
            f"tile-{tile}",
            f"the diagonal tile has {tile} positions",
            "CAU-STEPS",
            partial(_causal, tile, True, "c"),
        )
    yield wrong(
        "past-in-bfloat16",
        "the first step's result is bfloat16",
        "CAU-STEPS",
        partial(_causal, 32, True, "bfloat16"),
    )
    yield wrong(
        "past-added-last",
        "the first step's result is added last, not as c",
        "CAU-STEPS",
        partial(_causal, 32, True, "bias"),
        ("blocked",),
    )
    yield wrong(
        "offset-ignored",
        "the offset is ignored",
        "CAU-TOKEN",
        partial(rewritten, partial(with_attributes, offset=0)),
    )
    yield wrong(
        "diagonal-dropped",
        "a row's own position is masked",
        "CAU-STEPS",
        partial(
            rewritten,
            lambda question: with_codes(
                question, "p", lambda codes: np.tril(codes, question.attributes["offset"] - 1)
            ),
        ),
    )
