"""`stdmm run`: its verdicts and exit statuses."""

import json
import signal

import numpy as np
import pytest

import stdmm
from stdmm_conformance.diagnosis.shrinking import shrink
from stdmm_conformance.generators.build import dot
from stdmm_conformance.running.judge import compare
from stdmm_conformance.running.runner import FAILED, judge_answer, run_cases
from stdmm_conformance.suite.digests import DigestedAnswer
from stdmm_conformance.system.interruption import Interruption
from stdmm_conformance.targets.base import FunctionTarget
from stdmm_conformance.targets.kinds import open_in_process

RIGHT = "return stdmm.matmul(a, b, c, engine='reference', **options)"


def test_the_reference_passes_the_smoke_level_which_is_no_claim(cli):
    result = cli("run", "--target", "reference", "--level", "smoke")
    assert result.status == 0
    assert " 0 failed, 0 unsupported" in result.out
    assert "Verdict: incomplete" in result.out


def test_whole_classes_are_conformant(cli, published):
    result = cli("run", "--target", "reference", "--class", "unit-16,UNIT-8", *published)
    assert result.status == 0
    assert "Verdict: conformant" in result.out
    assert "covers unit-16, unit-8." in result.out


def test_vectors_that_are_not_the_published_ones_support_no_claim(cli, small_suite):
    assert (
        "not the published suite" in cli("run", "--target", "reference", "--suite", small_suite).out
    )


def test_numpy_fails_and_says_that_it_widened(cli, published):
    result = cli("run", "--target", "numpy", *published)
    assert result.status == 1
    for expected in ("widened", "expected", "(0x", "Likely cause:", "Verdict: non-conformant"):
        assert expected in result.out


@pytest.mark.parametrize("name", ["numpy", "torch"])
def test_native_targets_never_call_the_reference(name, by_id, monkeypatch):
    for function in ("matmul", "convert", "quantize", "function", "rows"):
        monkeypatch.setattr(f"stdmm.engines.dispatch.{function}", None)
    statuses = set()
    with open_in_process(name) as target:
        for case in by_id.values():
            try:
                answer = target.answer(case.question)
            except NotImplementedError:
                statuses.add("unsupported")
            else:
                if not isinstance(case.expected, DigestedAnswer):
                    statuses.add(judge_answer(case, answer).status)
    assert statuses == {"passed", "failed", "unsupported"}


def test_torch_gets_narrow_operands_as_they_are(monkeypatch):
    import torch

    seen, native = [], torch.matmul
    monkeypatch.setattr(torch, "matmul", lambda a, b: seen.append(a.dtype) or native(a, b))
    answer = open_in_process("torch").answer(dot([3], [5], "bfloat16", "exact", out="bfloat16"))
    assert set(seen) == {torch.bfloat16}
    assert answer["d"].tolist() == [[0x4170]]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda *_, **__: 1 / 0, "raised ZeroDivisionError"),
        (lambda *_, **__: np.zeros((2, 2), np.float32), "shape (2, 2), not (1, 1)"),
        (lambda *_, **__: np.ones((1, 1)), "dtype float64, not float32"),
        (lambda *_, **__: None, "NoneType, not a NumPy array"),
    ],
)
def test_an_unusable_answer_fails_with_the_reason(by_id, function, reason):
    (outcome,) = run_cases(FunctionTarget({"matmul": function}), [by_id["examples/last-bit/exact"]])
    assert outcome.status == FAILED
    assert reason in outcome.reason


def test_only_keywords_that_differ_from_the_default_are_passed(by_id):
    assert by_id["examples/last-bit/exact"].question.call()[1] == {}
    keywords = by_id["examples/narrow-result/blocked"].question.call()[1]
    assert keywords == {"arithmetic": "blocked", "out_format": "bfloat16"}


def test_supporting_nothing_is_never_a_pass(cli, published, python_target):
    result = cli("run", "--target", python_target("raise NotImplementedError"), *published)
    assert result.status == 2
    assert "Nothing was checked" in result.out


def test_refusing_part_of_a_claimed_class_is_incomplete(cli, published, python_target):
    target = python_target(f"if a.dtype == np.float16: raise NotImplementedError\n{RIGHT}")
    result = cli("run", "--target", target, "--class", "unit-16", *published)
    assert (result.status, "Verdict: incomplete" in result.out) == (2, True)


@pytest.mark.parametrize(
    ("right", "given", "kind", "ulps"),
    [
        (0x7FC00000, 0xFFC00000, "nan-bits", 0),
        (0x00000000, 0x80000000, "zero-sign", 0),
        (0x00000001, 0x80000002, "value", 3),
        (0x7F7FFFFF, 0x7F800000, "value", 1),
        (0x3F800000, 0x7FC00000, "value", np.inf),
    ],
)
def test_differences_are_told_apart(right, given, kind, ulps):
    answers = ({"d": np.array([[code]], np.uint32)} for code in (right, given))
    comparison = compare(dot([1], [1], "bfloat16", "exact"), *answers)
    assert (comparison.first.kind, max(comparison.ulps, default=0)) == (kind, ulps)


def test_a_wrong_sign_of_zero_fails_and_is_counted_apart(cli, published, python_target):
    target = python_target(f"d = {RIGHT[7:]}\nreturn np.where(d == 0, -d, d)")
    result = cli("run", "--target", target, "--case", "examples/no-negative-zero/*", *published)
    assert result.status == 1
    assert "compared. Of the failures, 2 differ only in the sign of zero." in result.out


def test_a_failure_shrinks_to_one_product(by_id):
    def flushing(a, b, **options):
        return stdmm.matmul(np.where(abs(a) < 2.0**-14, a * 0, a), b, **options)

    target = FunctionTarget({"matmul": flushing})
    case = by_id["encodings/codes-a/binary16/blocked"]
    (outcome,) = run_cases(target, [case])
    inputs = shrink(outcome, target).case.question.inputs
    assert [tensor.codes.shape for tensor in inputs.values()] == [(1, 1), (1, 1)]


def test_a_device_is_disclosed_only_by_its_own_model(cli, published):
    run = ("run", "--target", "model:a100", "--class", "unit-16", *published)
    alone, own, other = (
        cli(*run),
        cli(*run, "--disclosed", "a100"),
        cli(*run, "--disclosed", "mi300x"),
    )
    assert (alone.status, own.status, other.status) == (1, 0, 1)
    assert "nvidia-ampere" in alone.out
    assert "Verdict: disclosed" in own.out
    assert "Nor does the model amd-cdna3 fit" in other.out


def test_a_disclosed_device_may_apply_its_instruction_to_an_empty_k(cli, python_target):
    padded = "np.zeros((len(a), 1), a.dtype), np.zeros((1, b.shape[1]), b.dtype)"
    target = python_target(f"return stdmm.matmul({padded}, c, arithmetic='h100')")
    options = "--level", "smoke", "--case", "shapes/empty-addend/bfloat16/blocked"
    assert cli("run", "--target", target, "--disclosed", "h100", *options).status == 0


def test_an_interrupted_run_keeps_its_results(cli, published, tmp_path, monkeypatch):
    calls = []

    def matmul(*arguments, **options):
        calls.append(1)
        if len(calls) == 4:
            signal.raise_signal(signal.SIGINT)
        return stdmm.matmul(*arguments, **options)

    target = FunctionTarget({"matmul": matmul})
    monkeypatch.setattr("stdmm_conformance.cli.run.open_target", lambda *_: target)
    result = cli("run", "--target", "reference", "--json", tmp_path / "r.json", *published)
    assert (result.status, "interrupted" in result.out) == (2, True)
    assert len(json.loads((tmp_path / "r.json").read_text())["results"]) == 3


def test_a_signal_waits_for_a_deferred_step():
    steps = []
    with Interruption() as interruption:
        with interruption.deferred():
            signal.raise_signal(signal.SIGTERM)
            steps.append("finished")
        steps.append("went on")
    assert (steps, interruption.happened) == (["finished"], True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "gpu"], "choose from reference"),
        (["--target", "reference", "--class", "unit-4"], "choose from unit-16"),
        (["--target", "reference", "--class", "unit-8", "--profile", "exact"], "no case meets"),
        (["--target", "reference", "--shard", "0/2"], "add --level soak"),
        (["--target", "reference", "--level", "soak", "--shard", "2/2"], "from 0 to N - 1"),
        (["--target", "reference", "--json", "no/such/r.json"], "a folder that exists"),
    ],
)
def test_bad_options_get_one_message(cli, published, arguments, message):
    result = cli("run", *arguments, *published)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
