"""`stdmm kit`: its vectors, read as their header says, and what it refuses."""

from pathlib import Path

import numpy as np
import pytest

import stdmm
from stdmm.core.operands import Operand
from stdmm.devices import dot_code
from stdmm_conformance.hardware.setting import Side
from stdmm_conformance.kit import folder as kit_folder
from stdmm_conformance.kit.steps import Shape, steps_of
from stdmm_conformance.running.claims import Claim
from stdmm_conformance.soak.cases import SoakCases
from stdmm_conformance.suite.selection import select
from stdmm_conformance.suite.versions import load_suite

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(autouse=True)
def without_our_unit(monkeypatch):
    monkeypatch.setattr(kit_folder, "find_spec", lambda name: None)


def check_chains(read_steps, folder, cases):
    """Each step begins where the last ended, and together they give every result of the cases."""
    results = {case.id: np.full(case.expected["d"].shape, -1) for case in cases}
    for path in folder.iterdir():
        before = None
        for id, row, column, step in read_steps(path):
            assert (before is None) == bool(step["flags"] & 1)
            assert before is None or (step["c"] == before).all()
            before = None if step["flags"] & 2 else step["d"]
            part = results[id][row:, column:][: step["d"].shape[0], : step["d"].shape[1]]
            part[:] = step["d"][: part.shape[0], : part.shape[1]]
    for case in cases:
        np.testing.assert_array_equal(results[case.id], case.expected["d"], case.id)


@pytest.mark.parametrize(
    ("classes", "shape"), [("unit-16", "4x2x16"), ("unit-int8,unit-mx,unit-nvfp4", "3 X 2 x 64")]
)
def test_the_chains_end_in_the_suite_s_results(cli, read_steps, shipped, tmp_path, classes, shape):
    done = cli("kit", tmp_path / "kit", "--class", classes, "--shape", shape)
    assert "pip install '.[rtl]'" in done.out
    check_chains(
        read_steps,
        tmp_path / "kit/vectors/blocked",
        select("smoke", None, [classes]).cases(shipped),
    )


def test_stored_steps_of_version_1_are_read_and_still_written(read_steps, tmp_path):
    folder = STORED / "steps-1" / "blocked"
    ids = {id for path in folder.iterdir() for id, *_ in read_steps(path)}
    cases = list(load_suite(Path("1.0")).cases(named=ids.__contains__))
    assert len(cases) == 2
    check_chains(read_steps, folder, cases)
    for steps in steps_of(None, cases, Shape(2, 2)):
        steps.write(tmp_path)
    for path in folder.iterdir():
        assert (tmp_path / "blocked" / path.name).read_text() == path.read_text()


def test_a_seed_that_no_run_takes_is_refused(cli, tmp_path):
    result = cli("kit", tmp_path / "kit", "--level", "soak", "--seed", -1)
    assert (result.status, "--seed" in result.err) == (2, True)


def test_soak_cases_are_those_of_a_run_with_that_seed(cli, read_steps, shipped, tmp_path):
    assert cli("kit", tmp_path / "kit", "--level", "soak", "--count", 3, "--seed", 7).status == 0
    soak = SoakCases(shipped, Claim(select("soak", None, ["unit-16"])), 7)
    check_chains(
        read_steps, tmp_path / "kit/vectors/blocked", [soak.case(number) for number in range(3)]
    )


def test_each_step_of_a_model_is_one_instruction(cli, read_steps, tmp_path):
    mine = STORED / "device-model-2.toml"
    models = "--model", mine, "--model", "b200", "--model", "nvidia-blackwell", "--model", "arm-fp8"
    done = cli(
        "kit", tmp_path / "kit", *models, "--shape", "1x2", "--class", "unit-binary16,unit-nvfp4"
    )
    assert "arm-fp8 has no vectors" in done.out
    for source, name in ((mine, "binary16"), ("b200", "nvfp4")):
        model, side = stdmm.load_model(source), Side.named(name)
        rule = model.select(*[side.scaled or side.format] * 2)
        steps = list(read_steps(tmp_path / f"kit/vectors/{model.name}/{name}+{name}.memh"))
        assert steps[0][3]["a"].shape == (1, rule.span)
        for *_, x in steps:
            a = Operand(side.format, x["a"][0].tolist(), side.scaled, x["a_scales"][0].tolist())
            b = Operand(
                side.format, x["b"][:, 0].tolist(), side.scaled, x["b_scales"][:, 0].tolist()
            )
            assert dot_code(rule, a, b, int(x["c"][0, 0])) == x["d"][0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--shape 16x8x8", "16 at a time"),
        ("--shape 16x0x16", "is not a shape"),
        ("--shape 16x8x4096", "is not a shape"),
        ("--shape 256x256x256", "over the limit"),
        ("--class library-exact", "not the class of one instruction"),
        ("--seed 1", "add --level soak"),
        ("--level soak --count 0", "from 1 to 2,000"),
        ("--model h10o", "did you mean h100"),
        ("--model h100 --model nvidia-hopper.toml", "two different models are named nvidia-hopper"),
    ],
)
def test_a_bad_request_writes_nothing(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(kit_folder, "MAX_CODES", 1 << 20)
    renamed = stdmm.load_model("a100").to_toml().replace("nvidia-ampere", "nvidia-hopper")
    Path("nvidia-hopper.toml").write_text(renamed)
    done = cli("kit", "kit", *options.split())
    assert (done.status, [x.name for x in tmp_path.iterdir()]) == (2, ["nvidia-hopper.toml"])
    assert message in done.err


def test_a_folder_in_use_is_left_alone(cli, tmp_path):
    (tmp_path / "Makefile").write_text("mine")
    assert "nothing is overwritten" in cli("kit", tmp_path).err
    assert (tmp_path / "Makefile").read_text() == "mine"
