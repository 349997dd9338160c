"""The fast engines made the answers of suite 1.1. The reference confirms a sample of them."""

import random

from stdmm_conformance.suite.versions import published
from stdmm_conformance.targets.reference import REFERENCE


def test_the_reference_agrees(shipped):
    first, rng, checked = published()["1.0"]["files"], random.Random(0), 0
    for case in shipped.cases(
        named=lambda id: id.split("/")[0] + ".json" not in first and rng.random() < 0.08
    ):
        question = case.question
        is_long = question.length("K") * question.length("T") > 1000
        # A row of a quantization depends on the others, through its tensor scale.
        if question.record.family:
            continue  # test_evaluation_vectors.py holds those to mpmath.
        if question.operation == "quantize" or (is_long and rng.random() < 0.9):
            continue
        if 0 in (shape := question.outputs()["d"][1]):
            continue
        index = tuple(rng.randrange(size) for size in shape)
        found = REFERENCE.answer(question.one_element("d", index))["d"].item()
        assert found == case.expected["d"][index], (case.id, index)
        checked += 1
    assert checked > 500
