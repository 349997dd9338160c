"""A cause is named on strong evidence only, and equals are shown as equals."""

from pathlib import Path

import numpy as np
import pytest

import stdmm
from stdmm_conformance.diagnosis import causes
from stdmm_conformance.diagnosis.causes import likely_cause
from stdmm_conformance.running.runner import FAILED, run_cases
from stdmm_conformance.targets.base import FunctionTarget
from stdmm_conformance.targets.model import ModelTarget

TEN_FOUR = Path(__file__).parents[1] / "stored" / "device-model-2.toml"
LAST_BIT = "examples/last-bit/blocked"


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """On a busy machine, the time allowed for fresh cases would decide these tests."""
    monkeypatch.setattr(causes, "_FRESH_SECONDS", np.inf)


def cause(target, case, live=True):
    (outcome,) = run_cases(target, [case])
    assert outcome.status == FAILED
    return likely_cause(outcome, outcome, [outcome], target if live else None)


def test_devices_that_fit_equally_are_equals(by_id):
    said = cause(ModelTarget(stdmm.load_model("h100")), by_id[LAST_BIT])
    assert said.startswith("One of ")
    assert "nvidia-blackwell or " in said
    assert " or nvidia-hopper " in said
    assert "ampere" not in said


def test_one_failure_alone_is_given_no_cause(by_id):
    said = cause(ModelTarget(stdmm.load_model("h100")), by_id[LAST_BIT], live=False)
    assert (said.startswith("Inconclusive."), "nvidia" in said) == (True, False)


def test_a_device_that_gives_only_some_failures_is_not_named(cli):
    cases = "--level", "smoke", "--case", "*/binary16/blocked"
    said = cli("run", "--target", f"model:{TEN_FOUR}", *cases).out.split("Likely cause: ")[1]
    assert "none of them gives all" in said
    assert "computes as" not in said


def _pairs_saturate(a, b, **options):
    terms = a.astype(np.int64)[:, :, None] * b.astype(np.int64)
    terms = np.pad(terms, ((0, 0), (0, a.shape[1] % 2), (0, 0)))
    return np.clip(terms[:, 0::2] + terms[:, 1::2], -32768, 32767).sum(1, np.int32)


def test_one_failure_is_followed_up_until_a_known_fault_stands_out(by_id):
    target = FunctionTarget({"matmul": _pairs_saturate})
    said = cause(target, by_id["field/integer-pairs-saturate/blocked"])
    assert said.startswith("The sum of two products saturates at 16 bits. That gives")


def test_wrong_values_come_before_signs_of_zero(cli, python_target):
    body = "d = stdmm.matmul(a, b, c, **options)\nreturn np.where(d == 0, -d, d * 2)"
    cases = "--case", "examples/no-negative-zero/*", "--case", "field/*/exact", "--level", "smoke"
    assert "First failure: field/" in cli("run", "--target", python_target(body), *cases).out
