"""A failure counts only against the requirements that its wrong elements bear on."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import stdmm
from stdmm.core.formats import BINARY32
from stdmm_conformance.diagnosis.shown import shown_requirements
from stdmm_conformance.generators.build import values
from stdmm_conformance.operations.drawing import random_words
from stdmm_conformance.operations.question import Question
from stdmm_conformance.reports.wording import case_lines
from stdmm_conformance.running.runner import judge_answer, run_cases
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.base import FunctionTarget

CONVERSION = "conversion/binary32/binary16/rne"


def _changed(change):
    def convert(x, format, **options):
        with np.errstate(all="ignore"):
            return change(x, stdmm.convert(x, format, **options)).astype(np.float16)

    return FunctionTarget({"convert": convert})


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        (lambda x, d: np.where(d == 0, abs(d), d), {"CVT-ZERO"}),
        (lambda x, d: np.where(np.isnan(d), -d, d), {"SPC-CANONICAL"}),
        (lambda x, d: np.where(np.isinf(d), np.sign(d) * 65504, d), {"RND-OVERFLOW"}),
        (
            lambda x, d: np.where(abs(x) < 9, stdmm.convert(x, "binary16", rounding="rna"), d),
            {"CVT-VALUE", "RND-MODE"},
        ),
        (lambda x, d: np.where((d == 0) | np.isnan(d), -d, d), {"CVT-ZERO", "SPC-CANONICAL"}),
    ],
)
def test_a_converter_with_one_fault(by_id, change, shown):
    (outcome,) = run_cases(_changed(change), [by_id[CONVERSION]])
    assert len(outcome.case.requirements) == 5
    assert set(shown_requirements(outcome)) == shown


def test_a_product_with_other_nan_bits_has_the_right_sum(by_id):
    def matmul(*arguments, **options):
        d = stdmm.matmul(*arguments, **options)
        return np.where(np.isnan(d), -d, d)

    tested = ("EXA-SUM", "SPC-NAN", "SPC-INFINITY", "SPC-CANONICAL")
    case = next(x for x in by_id.values() if x.requirements == tested)
    (outcome,) = run_cases(FunctionTarget({"matmul": matmul}), [case])
    assert shown_requirements(outcome) == ("SPC-CANONICAL",)


def test_every_report_says_only_that(cli, tmp_path, monkeypatch):
    target = _changed(lambda x, d: np.where(d == 0, abs(d), d))
    monkeypatch.setattr("stdmm_conformance.cli.run.open_target", lambda *_: target)
    page, junit = tmp_path / "r.html", tmp_path / "r.xml"
    options = "--level", "smoke", "--case", CONVERSION, "--html", page, "--junit", junit
    out = cli("run", "--target", "reference", *options).out
    assert (f"{CONVERSION} (CVT-ZERO)" in out, "there to catch" in out) == (True, False)
    assert re.findall(r'<tr class="failed"><td>([A-Z-]+)<', page.read_text()) == ["CVT-ZERO"]
    message = ElementTree.parse(junit).find(".//failure").get("message")
    assert re.fullmatch(r"d\[.*\] is 0 \(0x0000\), not -0 \(0x8000\).*: CVT-ZERO", message)


def test_random_bits_are_shown_as_integers_and_are_never_subnormal():
    inputs = {"x": values([[1 + 2**-12]], BINARY32), "random": random_words([5], 64)}
    attributes = {"out_format": "binary16", "rounding": "stochastic", "random_width": 64}
    question = Question("convert", attributes | {"saturate": False}, inputs)
    right, wrong = ({"d": np.uint16([[code]])} for code in (0x3C00, 0x3C01))
    outcome = judge_answer(
        Case("a/b", ("FMT-SUBNORMAL", "RND-STOCHASTIC"), "", question, right), wrong
    )
    assert shown_requirements(outcome) == ("RND-STOCHASTIC",)
    assert ("random (unsigned)", "5 (0x5)") in case_lines(outcome)
