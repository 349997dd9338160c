"""Which requests each class holds, as clause 13 has them."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from stdmm_conformance.generators.build import convert, matmul, quantize, values
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite import versions
from stdmm_conformance.suite.classes import CLASSES, classes_of, is_in_class
from stdmm_conformance.suite.selection import select


def product(a, b=None, profile="blocked", **options):
    return matmul(values([[1], [2]], a), values([1, 2], b or a), profile, **options)


def function(name, result, **inputs):
    return Question(name, {"out_format": result}, inputs)


ONE, BFLOAT16, BINARY64 = (values(1, name) for name in ("binary32", "bfloat16", "binary64"))


@pytest.mark.parametrize(
    ("question", "classes"),
    [
        (product("bfloat16", c=1), "unit-16 library-blocked unit-bfloat16"),
        (product("binary16", split=32), "library-blocked"),
        (product("e4m3"), "unit-8 library-blocked unit-e4m3"),
        (product("e4m3", "e5m2"), "unit-8 library-blocked"),
        (product("bfloat16", "binary16"), ""),
        (product("uint8", "int8", c=1), "unit-int8"),
        (product("int8", saturate=True), ""),
        (product("int8", out="binary32"), ""),
        (product("int8", "int4"), ""),
        (
            product("binary32", alpha=2, beta=3, bias=[1, 2]),
            "library-blocked gemm-blocked-binary32",
        ),
        (product("binary32", alpha=[1, 2]), "library-blocked"),
        (product("binary32", c=1), "library-blocked"),
        (product("binary32", rounding="rtz"), ""),
        (product("bfloat16", None, "exact", out="bfloat16"), "library-exact gemm-exact-bfloat16"),
        (product("bfloat16", out="bfloat16", bias=BFLOAT16, alpha=2), "gemm-blocked-bfloat16"),
        (product("bfloat16", out="bfloat16", bias=1), "library-blocked"),
        (product("bfloat16", out="bfloat16", alpha=BFLOAT16), ""),
        (product("binary64", alpha=BINARY64), "gemm-blocked-binary64"),
        (product("binary64", alpha=2), ""),
        (convert(values(1, "binary16"), "e5m2", saturate=True), "convert-8"),
        (convert(values(1), "e4m3", "rtz"), ""),
        (convert(BINARY64, "e4m3"), ""),
        (quantize(BFLOAT16, "mxfp4"), "quantize-mxfp4"),
        (quantize(values(1), "nvfp4", tensor_scale=2), "quantize-nvfp4"),
        (quantize(values(1), "mxfp4", "ceil"), ""),
        (quantize(values(1, "binary16"), "mxfp4"), ""),
        (function("exp", "bfloat16", x=BFLOAT16), "functions-bfloat16"),
        (function("fma", "binary32", x=ONE, y=ONE, z=ONE), "functions-binary32"),
        (function("add", "binary32", x=ONE, y=BFLOAT16), ""),
        (function("exp", "bfloat16", x=ONE), ""),
        (function("softmax", "binary32", x=ONE), "rows-binary32"),
        (function("layer_norm", "bfloat16", x=BFLOAT16, bias=BFLOAT16, eps=ONE), "rows-bfloat16"),
        (function("rms_norm", "bfloat16", x=BFLOAT16, weight=ONE, eps=ONE), ""),
        (function("rms_norm", "binary32", x=ONE, eps=BINARY64), ""),
    ],
)
def test_a_question_is_in_just_these_classes(question, classes):
    assert classes_of(question) == tuple(classes.split())


@pytest.mark.parametrize("known", [product("bfloat16"), convert(values(1), "e4m3")])
def test_no_class_holds_an_attribute_or_an_input_that_it_does_not_know(known):
    assert classes_of(known)
    assert classes_of(replace(known, attributes={**known.attributes, "sign": "flip"})) == ()
    assert classes_of(replace(known, inputs={**known.inputs, "weight": values(2)})) == ()


def test_suite_1_0_keeps_its_classes_and_their_cases():
    first = versions.load_suite(Path("1.0"))
    sizes = {name: len(first.ids(partial(is_in_class, name, "1.0"))) for name in CLASSES}
    assert {name: size for name, size in sizes.items() if size} == {
        **{"unit-16": 250, "unit-8": 536, "unit-mx": 657, "unit-nvfp4": 130},
        **{"library-exact": 872, "library-blocked": 1158},
    }


def test_an_outline_is_in_the_classes_of_its_case(shipped):
    cases = list(shipped.cases(named=lambda id: id.startswith(("gemm/", "library/", "sizes/11x5"))))
    for name in ("gemm-exact-binary32", "gemm-blocked-bfloat16", "library-exact"):
        inside = set(shipped.ids(CLASSES[name].holds))
        assert [x.id for x in cases if (name in classes_of(x.question)) != (x.id in inside)] == []


@pytest.mark.parametrize("name", CLASSES)
def test_each_class_has_smoke_cases_and_a_box_on_the_claim(shipped, name):
    assert select("smoke", classes=[name]).cases(shipped)
    form = (Path(__file__).parents[3] / "spec" / "annex-claim.md").read_text()
    assert name in re.findall(r"\[ \] (\S+)", form)


def test_a_class_is_run_and_judged_without_expanding_any_other_case(cli, monkeypatch):
    expanded, expand = [], versions.case_from_json
    monkeypatch.setattr(versions, "_expanded", lambda _: {})
    monkeypatch.setattr(versions, "case_from_json", lambda *x: expanded.append(x) or expand(*x))
    done = cli("run", "--target", "fast", "--class", "quantize-mxfp4")
    assert "Verdict: conformant" in done.out
    assert {stored["attributes"]["scaled"] for stored, _ in expanded} == {"mxfp4"}
