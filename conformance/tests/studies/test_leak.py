import itertools
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from stdmm_conformance.studies.leak import campaign
from stdmm_conformance.studies.leak.plain import plain_causal_matmul

STORED = Path(__file__).parents[1] / "stored" / "leak-report-v1.json"


def honest(p, v, offset=0, **_):
    terms = p[:, :, None].astype(np.float64) * v
    sums = np.cumsum(terms, axis=1)
    return sums[np.arange(len(p)), offset + np.arange(len(p))].astype(np.float32)


def peeks_from_5_to_37(p, v, offset=0, **_):
    d = honest(p, v, offset)
    if len(p) > 37:
        d[5] += 1e-3 * np.tanh(v[37])
    return d


def multiplies_by_zero(p, v, offset=0, **_):
    masked = np.tril(p, offset)[:, :, None].astype(np.float64)
    return np.cumsum(masked * v, axis=1)[:, -1].astype(np.float32)


def trusts_the_mask(p, v, offset=0, **_):
    return honest(p, v, offset) + np.triu(p, offset + 1).sum(axis=1, keepdims=True)


def scales_by_all_of_p(p, v, offset=0, **_):
    return honest(p, v, offset) * np.float32(1 + 1e-3 * np.tanh(np.tril(p, offset).max()))


def decodes_otherwise(p, v, offset=0, **_):
    d = honest(p, v, offset)
    return np.nextafter(d, np.float32(9)) if offset == 7 else d


@pytest.fixture
def audit(cli, monkeypatch, tmp_path):
    def run(function, *options):
        monkeypatch.setitem(sys.modules, "kernel", SimpleNamespace(f=function))
        monkeypatch.setattr(sys, "path", list(sys.path))
        common = ("--format", "mxfp4", "--tokens", 40, "--json", tmp_path / "r.json")
        result = cli("leak", "--target", "py:kernel:f", *common, *options)
        (result.audit,) = json.loads((tmp_path / "r.json").read_text())["audits"]
        result.leaks = {
            (probe["place"], probe["finite"]): {(row, token) for row, token, _ in probe["pairs"]}
            for probe in result.audit["probes"]
            if probe["pairs"]
        }
        return result

    return run


def test_the_plain_method_leaks_and_the_standards_does_not(cli, tmp_path):
    run = cli("leak", "--tokens", 40, "--json", tmp_path / "r.json")
    assert run.status == 0
    audits = json.loads((tmp_path / "r.json").read_text())["audits"]
    assert [(a["format"], a["target"]) for a in audits] == [
        *itertools.product(["mxfp4", "mxfp8-e4m3", "nvfp4"], ["standard", "plain"]),
        ("nvfp4", "plain-dynamic"),
    ]
    for entry in audits:
        block = 16 if entry["format"] == "nvfp4" else 32
        seen = {
            (probe["finite"], "inside" if row // block == token // block else "beyond")
            for probe in entry["probes"]
            for row, token, _ in probe["pairs"]
        }
        everywhere = set(itertools.product([True, False], ["inside", "beyond"]))
        expected = {"standard": set(), "plain": everywhere - {(True, "beyond")}}
        assert seen == expected.get(entry["target"], everywhere)
        assert bool(entry["differing_rows"]) == (entry["target"] != "standard")


@pytest.mark.parametrize("stand_in", [honest, multiplies_by_zero])
def test_the_demonstration_can_fail(cli, monkeypatch, stand_in):
    for name in ("standard", "plain"):
        monkeypatch.setitem(campaign._BUILT_IN, name, stand_in)
    run = cli("leak", "--tokens", 40, "--format", "mxfp4")
    assert run.status == 1
    assert ("standard in mxfp4" in run.out) == (stand_in is not honest)
    assert "plain in mxfp4" in run.out


def test_the_plain_method_by_hand():
    p = np.ones((2, 2), np.float32)
    # 96 sets the scale to 16, under which 1 rounds to 0.
    assert plain_causal_matmul(p, np.float32([[1], [96]])).tolist() == [[0], [96]]
    assert plain_causal_matmul(p, np.float32([[1], [2]])).tolist() == [[1], [3]]
    assert plain_causal_matmul(p[:1], np.float32([[1], [2]]), offset=1).tolist() == [[3]]


def test_a_causal_target_passes_even_if_it_spoils_its_inputs(audit):
    buffer = np.empty((40, 6), np.float32)

    def careless(p, v, offset=0):
        buffer[: len(p)] = honest(p, v, offset)
        p[:], v[:] = 0, 0
        return buffer[: len(p)]

    assert audit(careless).status == 0


def test_one_leaking_pair_is_named(audit):
    run = audit(peeks_from_5_to_37)
    assert run.status == 1
    assert run.leaks == {("future V", True): {(5, 37)}, ("future V", False): {(5, 37)}}
    assert "(5, 37)" in run.out
    assert f"  4 |  {'.' * 16}+.|" in run.out


@pytest.mark.parametrize(
    ("function", "probes"),
    [
        (multiplies_by_zero, {("future V", False)}),
        (trusts_the_mask, {("masked P", True), ("masked P", False)}),
        (scales_by_all_of_p, {("future P", True), ("future P", False)}),
    ],
)
def test_each_probe_finds_its_fault(audit, function, probes):
    run = audit(function)
    assert (run.status, set(run.leaks)) == (1, probes)


def test_token_by_token(audit):
    run = audit(decodes_otherwise)
    assert (run.status, run.leaks, run.audit["differing_rows"]) == (1, {}, [7])


def faulty_targets():
    calls = itertools.count()
    return [
        (lambda p, v, **_: 1 / 0, "ZeroDivisionError"),
        (lambda p, v, **_: sys.exit(0), "SystemExit"),
        (lambda p, v: honest(p, v), "token by token: it raised TypeError"),
        (lambda p, v, **o: honest(p, np.asarray_chkfinite(v), **o), "non-finite future V: it"),
        (lambda p, v, **_: honest(p, v).T, "the shape (6, 40)"),
        (lambda p, v, **_: None, "the shape ()"),
        (lambda p, v, **_: np.ones((len(p), 6), int), "the dtype int64"),
        (lambda p, v, **_: np.zeros((len(p), 6)), "not the product"),
        (lambda p, v, **o: honest(p, v, **o) + 1e-6 * (next(calls) // 50), "not deterministic"),
    ]


@pytest.mark.parametrize(("function", "reason"), faulty_targets())
def test_a_faulty_target_is_never_a_pass(audit, function, reason):
    run = audit(function)
    assert (run.status, run.audit["verdict"]) == (2, "not checked")
    assert reason in run.out


def test_a_targets_text_stays_text(audit, tmp_path):
    def hostile(p, v):
        raise NotImplementedError("<script>\x1b[2J\ud800")

    run = audit(hostile, "--html", tmp_path / "r.html")
    assert "unsupported" in run.out
    assert "\x1b" not in run.out
    assert "&lt;script&gt;" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_stored_report_opens(cli, tmp_path):
    run = cli("leak", "--from", STORED, "--html", tmp_path / "r.html")
    assert run.status == 1
    assert "(5, 37)" in run.out
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count("M37 5h1v1h-1z") == 2
    later = tmp_path / "later.json"
    later.write_text(json.dumps(json.loads(STORED.read_text()) | {"version": 2}))
    assert "upgrade stdmm" in cli("leak", "--from", later).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tokens 1000", "40 to 256"),
        ("--format mxfp8", "several formats"),
        ("--target numpy", "py:MODULE:FUNCTION"),
        ("--arithmetic h100", "exact, blocked"),
    ],
)
def test_bad_options(cli, options, cause):
    run = cli("leak", *options.split())
    assert run.status == 2
    assert cause in run.err
