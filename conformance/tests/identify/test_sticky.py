"""A unit with a sticky bit is inferred, explained and disclosed."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import stdmm
from stdmm.devices import Model
from stdmm_conformance.hardware.setting import Setting
from stdmm_conformance.identify import procedure
from stdmm_conformance.identify.blackbox import Shape
from stdmm_conformance.running import aimed
from stdmm_conformance.targets.model import ModelTarget

SAMPLE = Path(__file__).parents[1] / "stored" / "device-model-2.toml"
FEDP, _, IU8 = stdmm.load_model(SAMPLE).instructions


@pytest.mark.usefixtures("no_neighbours")
def test_identify_finds_the_sticky_bit(tmp_path):
    # No fast engine has a sticky bit, so the target is asked for small products.
    options = procedure.Options(shape=Shape(2, None, 2), cases=1024)
    target = ModelTarget(stdmm.load_model(SAMPLE))
    (finding,) = procedure.examine(target, [Setting.named("binary16")], options)
    assert finding.check.passed
    (tmp_path / "found.toml").write_text(procedure.candidate_model([finding], "x").to_toml())
    (found,) = stdmm.load_model(tmp_path / "found.toml").instructions
    assert replace(found, name="fedp", evidence="disclosed") == FEDP


@pytest.mark.parametrize(
    ("a", "b", "format", "step"),
    [
        ("[4096, 1, 0.25]", "[4096, 1, 1]", "binary16", "with a sticky bit"),
        ("[2^100, -2^100, 1]", "[2^100, 2^100, 3]", "bfloat16", "the accumulator's own range"),
        ("[127, 5]", "[127, 1]", "int8", "clamped to 32 bits"),
    ],
)
def test_explain_shows_the_steps_of_version_2(cli, a, b, format, step):
    done = cli("explain", a, b, "--a-format", format, "--b-format", format, "--arithmetic", SAMPLE)
    assert (done.status, step in " ".join(done.out.split())) == (0, True)


def test_cases_are_aimed_at_an_integer_clamp(cli, tmp_path, monkeypatch):
    claim = tmp_path / "claim.json"
    claim.write_text(
        '{"stdmm": "capabilities", "version": 1, "implementation": "x", "further": [{"operation": '
        '"matmul", "profiles": ["blocked"], "operands": ["int8"], "results": ["int32"], '
        '"options": ["c"]}]}'
    )
    (tmp_path / "other.toml").write_text(Model("other", (replace(IU8, block=4),)).to_toml())
    options = "--target", f"model:{SAMPLE}", "--capabilities", claim, "--case", "aimed/*/1?"
    monkeypatch.setattr(aimed, "_SIDE", 2)
    monkeypatch.setattr(aimed, "_DOTS", 64)
    monkeypatch.setattr(aimed, "aimed_cases", cache(aimed.aimed_cases.__wrapped__))
    models = SAMPLE, tmp_path / "other.toml"
    assert [cli("run", *options, "--disclosed", x).status for x in models] == [0, 1]
