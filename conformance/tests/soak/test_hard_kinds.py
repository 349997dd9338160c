"""From suite 1.1 on, half of a soak's cases come from the suite's own constructions."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from stdmm.core.formats import BINARY64, E4M3
from stdmm_conformance.generators.hard import alignment
from stdmm_conformance.generators.hard.parts import Setting
from stdmm_conformance.generators.hard.soaking import hard_question
from stdmm_conformance.operations.hostile import STYLES, draw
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
            assert question.attributes | {"offset": 0} == kind.attributes | {"offset": 0}
            assert Kind.of(question).formats == kind.formats
            REFERENCE.answer(question.restricted(slice(1), slice(1)))
            made += 1
    assert made > 30


@pytest.mark.parametrize("style", STYLES)
def test_a_drawn_c_of_a_wider_format_is_held_by_the_accumulator(style):
    attributes = {
        "profile": "blocked",
        "out_format": "binary32",
        "rounding": "rne",
        "saturate": False,
    }
    kind = Kind("matmul", attributes, {"a": E4M3, "b": E4M3, "c": BINARY64})
    c = draw(Stream(style), kind, (4, 4, 5), style).inputs["c"]
    assert c.format == BINARY64
    assert np.array_equal(c.binary64().astype(np.float32), c.binary64(), equal_nan=True)


@pytest.mark.parametrize("name", ["e5m2fnuz+mxfp8-e4m3", "nvfp4+bfloat16", "nvfp4+mxfp8-e5m2"])
def test_the_ends_of_the_range_are_sought_only_as_far_as_the_scales_reach(name):
    [ends], setting = [x for x in alignment.KINDS if x.name == "ends"], Setting.of(name)
    for variant in range(ends.variants(setting.pair)):
        question = ends.question(Stream(name), setting, variant, "a")
        scales = [x.binary64() for key, x in question.inputs.items() if key.endswith("_scales")]
        assert all(np.isfinite(x).all() and x.all() for x in scales)


@pytest.mark.parametrize(
    ("suite", "name", "digest"),
    [
        ("1.0", "library-exact", "c1406dced173829c"),
        ("1.1", "library-blocked", "ad3f4608a3cecc7d"),
        ("1.1", "quantize-nvfp4", "698c75388cb699b5"),
        ("1.1", "convert-8", "cfeeb0a96dfeff16"),
        ("1.1", "rows-bfloat16", "6505de790d181049"),
        ("1.1", "functions-binary16", "4aa62a92c6c17a5d"),
    ],
)
def test_a_published_suites_soak_cases_never_change(suite, name, digest):
    """A stored soak names its failures by number."""
    soak = SoakCases(load_suite(Path(suite)), read_claim("soak", classes=[name]), 0)
    text = json.dumps([question_to_json(soak.case(number).question) for number in range(40)])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == digest
