"""From suite 1.1 on, half of a soak's cases come from the suite's own constructions."""

import hashlib
import json
from pathlib import Path

import pytest

from stdmm_conformance.generators.hard.soaking import hard_question
from stdmm_conformance.operations.hostile import STYLES
from stdmm_conformance.operations.question import Kind
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.running.claims import read_claim
from stdmm_conformance.soak.cases import SoakCases
from stdmm_conformance.suite.classes import classes_of
from stdmm_conformance.suite.storage import question_to_json
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.targets.reference import REFERENCE


@pytest.mark.parametrize(
    ("name", "constructions"),
    [
        ("unit-e4m3", 12),
        ("unit-int8", 4),
        ("gemm-blocked-bfloat16", 10),
        ("convert-8", 1),
        ("quantize-nvfp4", 4),
    ],
)
def test_a_soak_of_a_class_stays_in_it(shipped, name, constructions):
    soak = SoakCases(shipped, read_claim("soak", classes=[name]), 0)
    cases = [soak.case(number) for number in range(70)]
    assert [x.id for x in cases if name not in classes_of(x.question)] == []
    assert len({x.fault.split("'")[1] for x in cases} - set(STYLES)) >= constructions


def test_any_kind_of_the_suite_gets_a_valid_question_of_that_kind(shipped):
    made = 0
    for number, outline in enumerate(shipped.outlines[::59]):
        kind = Kind.of(outline, keep_single=True)
        if found := hard_question(Stream(str(number)), kind):
            question = found[0]
            assert (question.attributes, Kind.of(question).formats) == (
                kind.attributes,
                kind.formats,
            )
            REFERENCE.answer(question.restricted(slice(1), slice(1)))
            made += 1
    assert made > 30


def test_the_cases_of_suite_1_0_are_those_of_its_release():
    soak = SoakCases(load_suite(Path("1.0")), read_claim("soak", classes=["library-exact"]), 0)
    text = json.dumps([question_to_json(soak.case(number).question) for number in range(40)])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "c1406dced173829c"
