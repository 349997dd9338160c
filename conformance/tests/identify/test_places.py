"""Targets whose results depend on their place in D."""

import numpy as np

import stdmm
from stdmm_conformance.hardware.setting import Setting
from stdmm_conformance.identify import places, procedure, report
from stdmm_conformance.identify.blackbox import Part, Shape, open_box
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
