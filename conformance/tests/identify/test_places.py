"""Targets whose results depend on their place in D, or on the moment."""

import itertools

import numpy as np
import pytest

import stdmm
from stdmm_conformance.hardware.setting import Setting
from stdmm_conformance.identify import inference, live, places, procedure, report
from stdmm_conformance.identify.blackbox import Part, Shape, open_box
from stdmm_conformance.identify.candidates import arithmetic_of
from stdmm_conformance.identify.checking import Check
from stdmm_conformance.targets.base import FunctionTarget

HALF = Setting.named("binary16")


def _two_kernels(a, b, c=None):
    d = stdmm.matmul(a, b, c, arithmetic="v100")
    d[2:4] = stdmm.matmul(a, b, c, arithmetic="h100")[2:4]
    d[:, 0] = stdmm.matmul(a, b, c, arithmetic="h100")[:, 0]
    return d


def _part(function):
    box = open_box(FunctionTarget({"matmul": function}), HALF, None, Shape(8, 8, 6))
    return places.uniform_part(box, np.random.default_rng(0))


def test_the_verdict_claims_only_the_largest_uniform_part():
    options = procedure.Options(shape=Shape(8, 8, 6), cases=256)
    (found,) = procedure.examine(FunctionTarget({"matmul": _two_kernels}), [HALF], options)
    assert found.box.part == Part((0, 1, 4, 5, 6, 7), (1, 2, 3, 4, 5), 2)
    assert found.names == ("nvidia-volta",)
    text = " ".join(" ".join(report.finding_lines(found)).split())
    assert "only for rows 0-1, 4-7 and columns 1-5" in text
    assert report.verdict([found], options.sources).startswith("Verdict: explained in part.")
    assert "only for rows" in procedure.candidate_model([found], "t").to_toml()


def test_a_uniform_target_is_studied_whole():
    assert _part(lambda a, b, c: stdmm.matmul(a, b, c, arithmetic="v100")).part is None


def test_noise_is_not_taken_for_a_dependence_on_place():
    rng = np.random.default_rng(0)
    box = _part(lambda a, b, c: rng.random(c.shape, np.float32))
    assert box.part is None
    assert "same question twice" in procedure.caveats(box)[0]


def _verdict_after_one_fault(capsys, is_the_moment):
    def function(a, b, c):
        d = stdmm.matmul(a, b, c, arithmetic="v100")
        d.view(np.uint32)[0, 0] ^= is_the_moment(a)
        return d

    options = procedure.Options({"v100": stdmm.load_model("v100")}, cases=64)
    status = live.show_target(FunctionTarget({"matmul": function}), "t", [HALF], options, None)
    return status, " ".join(capsys.readouterr().out.split())


@pytest.mark.usefixtures("no_neighbours")
def test_a_target_that_once_failed_to_repeat_itself_is_not_explained(capsys):
    calls = itertools.count()
    status, out = _verdict_after_one_fault(capsys, lambda _: next(calls) == 5)
    assert (status, "Verdict: explained in part" in out) == (1, True)


def test_what_ruled_out_a_model_also_rules_out_its_inferred_twin(capsys, monkeypatch):
    twin = arithmetic_of(stdmm.load_model("v100"), HALF)
    monkeypatch.setattr(
        procedure, "infer", lambda box, *_: inference.Inference(twin, Check(99), box, None)
    )
    status, out = _verdict_after_one_fault(capsys, lambda a: a.shape[1] == 33)
    assert (status, "Not confirmed: 1 of 100 results differ" in out) == (1, True)
