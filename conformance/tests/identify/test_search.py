"""Neighbours in a confirmation, and the ways out of a local minimum."""

from dataclasses import replace

import numpy as np
import pytest

import stdmm
from stdmm.devices import Instruction, Model
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Setting
from stdmm_conformance.identify import fitting, hidden, moves, neighbours
from stdmm_conformance.identify.blackbox import Shape, open_box
from stdmm_conformance.identify.candidates import arithmetic_of, plain_instruction, result_of
from stdmm_conformance.identify.checking import check
from stdmm_conformance.identify.procedure import CASES
from stdmm_conformance.targets.model import ModelTarget

HALF = Setting.named("binary16")


def _box(rule, setting):
    return open_box(ModelTarget(Model("hidden", (rule,))), setting, None, Shape())


def only_neighbours_toward(monkeypatch, truth, keys):
    """Those that do not bear on the difference would each cost a compilation."""

    def bears(change):
        choices = {key: x for key, x in change.items() if isinstance(x, str)}
        return change.keys() & set(keys) and replace(truth, **choices) == truth

    for name in ("single_changes", "_joint_changes"):
        every = getattr(neighbours, name)
        monkeypatch.setattr(neighbours, name, lambda *x, f=every: list(filter(bears, f(*x))))


@pytest.mark.parametrize(
    ("name", "setting", "truth", "change"),
    [
        (
            "v100",
            Setting.named("binary16", "binary16"),
            {"addend_cut": "rdn"},
            {"exponent_floor": -18},
        ),
        (
            "arm-ebf16",
            Setting.named("bfloat16"),
            {"underflow": "flush-after"},
            {"underflow": "flush-subnormal"},
        ),
        # Only a whole instruction gives -0, and no random case has this length.
        ("v100", HALF, {"block": 12, "length": None}, {"zero": "ieee"}),
    ],
)
def test_a_neighbour_that_seldom_differs_is_not_confirmed(
    monkeypatch, name, setting, truth, change
):
    rule = replace(arithmetic_of(stdmm.load_model(name), setting), **truth)
    wrong = replace(rule, **change)
    only_neighbours_toward(monkeypatch, rule, change)
    assert not check(_box(rule, setting), [wrong], np.random.default_rng(0), CASES)[wrong].passed


@pytest.mark.parametrize(
    ("format", "shared", "truth", "wrong"),
    [
        (
            "e5m2",
            {"block": 4, "length": 16, "chains": 4},
            {"addend_subnormals": "signed-zero"},
            {"underflow": "flush-subnormal"},
        ),
        (
            "e4m3",
            {"block": 2, "addend": "last", "add_rounding": "rna"},
            {"alignment_bits": 29, "cut": "rdn"},
            {},
        ),
    ],
)
def test_a_model_two_changes_away_is_not_confirmed(monkeypatch, format, shared, truth, wrong):
    setting = Setting.named(format)
    base = replace(plain_instruction(setting), rounding="rna", **shared)
    box, other = _box(replace(base, **truth), setting), replace(base, **wrong)
    only_neighbours_toward(monkeypatch, replace(base, **truth), {*truth, *wrong})
    assert not check(box, [other], np.random.default_rng(0), CASES)[other].passed


def test_changes_that_are_skipped_as_idle_alter_nothing():
    rng = np.random.default_rng(0)
    rules = [draw(rng) for draw in (hidden.random_instruction, hidden.near_miss) for _ in range(6)]
    rules.append(Instruction("exact", ("e2m1",), block=4, addend="last"))
    for rule in rules:
        setting = Setting.named(rule.operands[0], rule.accumulator)
        every = moves.changed(rule, list(neighbours._changes(rule, setting)))
        idle = set(every) - set(neighbours.neighbours(rule, setting))
        assert idle
        for batch in probes.aimed_batches(rng, setting, rule, 64, None):
            for dot in (batch.dot(i, i) for i in range(len(batch))):
                assert {result_of(x, setting, dot) for x in idle} == {result_of(rule, setting, dot)}


def _fitter(truth, setting):
    rng, box = np.random.default_rng(0), _box(truth, setting)
    fitter = fitting.Fitter(setting, rng)
    for batch in probes.aimed_batches(rng, setting, truth, 512, truth.span):
        fitter.seen += box.observe(batch)
    return fitter


def test_the_search_makes_two_changes_that_help_only_together():
    # A 12-bit window leaves nothing to round, so the direction shows only at overflow.
    setting = Setting.named("bfloat16")
    window = {"block": 2, "alignment_bits": 12, "addend_bits": 12, "zero": "positive"}
    start = replace(plain_instruction(setting), underflow="flush-before", **window)
    fitter = _fitter(replace(start, rounding="rtz", overflow="ieee"), setting)
    stuck = fitter.descend(fitter.score(start), fitter.edges, moves.common)
    assert stuck.misses
    assert not fitter.escape(stuck, []).misses


def test_the_search_moves_to_another_layout():
    start = replace(plain_instruction(HALF), block=2, addend="last")
    truth = replace(start, block=1, length=2, chains=2, rounding="rto", add_rounding="rtz")
    fitter = _fitter(truth, HALF)
    fitter.seen += _box(truth, HALF).observe(probes.inexact(fitter.rng, HALF, 16, 2))
    assert not fitter.escape(fitter.score(start), [moves.shape_of(truth)]).misses


def test_the_search_tells_the_three_sources_of_a_nan_apart():
    nans = {"nan": "ffc00000", "operand_nan": "ffc00a3d", "addend_nan": "keep-unless-invalid"}
    truth = replace(plain_instruction(HALF), block=2, **nans)
    fitter = _fitter(truth, HALF)
    fitter.seen += _box(truth, HALF).observe(probes.dense(fitter.rng, HALF, 1024, 2))
    start = fitter.score(replace(truth, nan="ffc00a3d", operand_nan="replace", addend_nan="keep"))
    assert start.misses
    assert fitter.escape(start, []).rule == truth
