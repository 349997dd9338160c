import re
from dataclasses import replace

import numpy as np
import pytest

import stdmm
from stdmm.core.formats import BFLOAT16, BINARY16
from stdmm.core.operands import Operand
from stdmm.devices import Instruction, Model
from stdmm_conformance.hardware.setting import Dot, Setting
from stdmm_conformance.identify import benchmark, fitting, procedure, report, summation
from stdmm_conformance.identify.blackbox import Observation, Shape, open_box
from stdmm_conformance.identify.candidates import plain_instruction
from stdmm_conformance.identify.checking import Check, check
from stdmm_conformance.targets.base import FunctionTarget
from stdmm_conformance.targets.model import ModelTarget

HALF = Setting.named("binary16")
QUICK = ("--count", procedure.FEWEST_CASES)


def _box(function, shape):
    return open_box(FunctionTarget({"matmul": function}), HALF, None, shape)


def _products(a, b):
    return a.T[:, :, None].astype(np.float32) * b[:, None, :].astype(np.float32)


@pytest.mark.parametrize("name", ["amd-cdna3", "amd-cdna3-matlab"])
@pytest.mark.usefixtures("no_neighbours")
def test_one_run_tells_the_two_readings_of_cdna3_apart(cli, name):
    result = cli("identify", "--target", f"model:{name}", "--format", "fp16", *QUICK)
    assert result.status == 0
    assert f"Verdict: {name}.\n" in result.out
    count = re.search(r"all of ([\d,]+) fresh results match", result.out)[1]
    assert int(count.replace(",", "")) >= 16 * procedure.FEWEST_CASES


@pytest.mark.usefixtures("no_neighbours")
def test_it_lists_what_it_cannot_tell_apart(cli):
    formats = ("--format", "binary16", "--accumulator", "binary16")
    result = cli("identify", "--target", "model:h100", *formats, *QUICK)
    assert "Verdict: nvidia-blackwell or nvidia-hopper. These cannot be told apart" in result.out


def test_it_names_a_profile(cli):
    options = ("--format", "mxfp4", "--profile", "blocked", *QUICK)
    assert "Verdict: blocked.\n" in cli("identify", "--target", "fast", *options).out


def test_it_infers_an_unknown_device_and_writes_its_file(cli, tmp_path):
    found = {"block": 6, "alignment_bits": 21, "cut": "rdn", "rounding": "rtz"}
    rule = Instruction(
        "x", ("bfloat16",), operand_subnormals="signed-zero", addend_bits=21, **found
    )
    secret, written = tmp_path / "secret.toml", tmp_path / "found.toml"
    secret.write_text(Model("secret", (rule,)).to_toml())
    result = cli("identify", "--target", f"model:{secret}", "--toml", written)
    assert result.status == 0
    assert "Unsupported: binary16" in result.out
    (candidate,) = stdmm.load_model(written).instructions
    assert replace(candidate, name="x", evidence="disclosed") == rule


@pytest.mark.parametrize(
    ("name", "formats", "change"),
    [
        ("h100", "binary16", {"alignment_bits": 26}),
        ("h100", "bfloat16", {"exponent_floor": -134}),
        ("h100", "bfloat16", {"overflow": "ieee"}),
        ("h100", "binary16", {"nan": "7fc00000"}),
        ("mi300x", "binary16", {"sum_bits": 32}),
        ("mi300x", "bfloat16", {"zero": "ieee"}),
        ("rdna4", "binary16", {"addend_reach": 25}),
    ],
)
def test_a_near_miss_is_rejected(name, formats, change):
    setting = Setting.named(formats)
    rule = stdmm.load_model(name).select(setting.a.format, setting.b.format)
    target = ModelTarget(Model("near", (replace(rule, **change),)))
    box = open_box(target, setting, None, Shape())
    assert not check(box, [rule], np.random.default_rng(0), procedure.CASES)[rule].passed


def test_a_target_beyond_the_parameters_is_unexplained(monkeypatch):
    def with_a_stuck_bit(a, b, c=None):
        d = stdmm.matmul(a, b, c, arithmetic="v100")
        return np.where(d.view(np.uint32) % 64 == 5, np.nextafter(d, np.float32(0)), d)

    monkeypatch.setattr(fitting, "_BUDGET", 30_000)
    target = FunctionTarget({"matmul": with_a_stuck_bit})
    outcomes = list(
        procedure.examine(target, [HALF], procedure.Options(shape=Shape(8, 4, 8), cases=64))
    )
    assert not outcomes[0].check.passed
    assert "unexplained" in report.verdict(outcomes, {})
    assert "Not confirmed" in "".join(report.finding_lines(outcomes[0]))
    assert "NOT CONFIRMED" in procedure.candidate_model(outcomes, "t").to_toml()


def test_a_wrong_value_is_shown_before_a_shorter_wrong_sign_of_zero():
    setting = Setting.named("bfloat16")
    rule = replace(plain_instruction(setting), block=2)

    def seen(a, b, d):
        return Observation(Dot(Operand(BFLOAT16, a), Operand(BFLOAT16, b), 0), d)

    examples = [seen([0], [0], 0x80000000), seen([0xB480, 0x3380], [2, 0x100], 0x80000001)]
    box = open_box(ModelTarget(Model("x", (rule,))), setting, None, Shape())
    found = procedure.Identification(box, rule, Check(9, 2, 1, examples))
    text = " ".join(" ".join(report.finding_lines(found)).split())
    assert "a: b480 3380; b: 0002 0100" in text
    assert "gives 80000001 = -2^-149, the candidate 00000001" in text


def _two_lanes(a, b, c=None, **options):
    if c is not None:
        raise NotImplementedError
    with np.errstate(all="ignore"):
        terms = _products(a, b)
        d = sum(terms[0::2]) + sum(terms[1::2])
    return np.where(np.isnan(d), np.float32("nan"), d)


@pytest.mark.usefixtures("no_neighbours")
def test_it_infers_the_order_of_a_library_at_its_shape():
    options = procedure.Options(shape=Shape(8, 12, 8), cases=256)
    (found,) = procedure.examine(FunctionTarget({"matmul": _two_lanes}), [HALF], options)
    assert found.check.passed
    assert found.arithmetic.chains == 2
    assert found.arithmetic.order == (0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11)
    text = " ".join(" ".join(report.finding_lines(found)).split())
    assert "p0 + p2 + ... + p10 + (p1 + p3 + ... + p11)" in text
    assert "M = 8, K = 12, N = 8" in text
    assert "takes no c" in text


def test_the_tree_shows_fused_blocks():
    box = _box(lambda a, b, c: stdmm.matmul(a, b, c, arithmetic="v100"), Shape(4, 8, 4))
    assert (
        summation.written(summation.measure_tree(box, 8))
        == "[[c, p0, p1, ..., p3], p4, p5, ..., p7]"
    )


@pytest.mark.usefixtures("no_neighbours")
def test_narrow_results_are_said_to_be_narrow():
    def narrow(a, b, c=None, out_format=None, **options):
        if out_format != BINARY16.name:
            raise NotImplementedError
        return stdmm.matmul(a, b, c, arithmetic="v100", out_format=out_format)

    options = procedure.Options(cases=256)
    (found,) = procedure.examine(FunctionTarget({"matmul": narrow}), [HALF], options)
    assert found.names == ("nvidia-volta",)
    assert "only binary16 results" in "".join(report.finding_lines(found))


def test_the_judge_can_fail():
    rule = Instruction("x", ("binary16",), block=4, alignment_bits=30)
    assert not benchmark.are_alike(rule, replace(rule, alignment_bits=31), HALF)


def test_a_target_with_none_of_the_formats_is_not_checked(cli):
    result = cli("identify", "--target", "model:v100", "--format", "e4m3")
    assert result.status == 2
    assert "not checked" in result.out


def test_each_reason_is_given_when_no_format_works():
    reasons = {"binary16": "not this format", "bfloat16": "no such instruction"}
    refusals = [procedure.Refusal(Setting.named(x), why, False) for x, why in reasons.items()]
    assert "bfloat16. The target says: no such" in "".join(report.refusal_lines(refusals, True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "just one of"),
        (("--target", "fast", "--format", "int8"), "no model multiplies int8"),
        (("--target", "fast", "--accumulator", "e4m3"), "no accumulator"),
        (("--target", "fast", "--shape", "4,0,4"), "give M,K,N"),
        (("--target", "fast", "--toml", "no/such/file.toml"), "folder that exists"),
        (("--export", "x.npz"), "give --format once"),
        (("--from", "missing.npz"), "Check the path"),
    ],
)
def test_bad_arguments_are_explained(cli, arguments, message):
    result = cli("identify", *arguments)
    assert result.status == 2
    assert message in result.err
