"""Soak runs as evidence: one device, shards that finished, and a model to hold them to."""

import json
import os
import signal

import pytest

import stdmm
from stdmm_conformance.targets.base import FunctionTarget


@pytest.fixture
def soak(cli, published, tmp_path, monkeypatch):
    """soak(name, device, *options) runs a right device, which sends SIGTERM if it is to `stop`."""

    def run(name, device, *options, stop=None):
        calls = []

        def matmul(*arguments, **keywords):
            calls.append(1)
            if len(calls) == stop:
                os.kill(os.getpid(), signal.SIGTERM)
            return stdmm.matmul(*arguments, **keywords)

        target = FunctionTarget({"matmul": matmul}, {"device": device})
        monkeypatch.setattr("stdmm_conformance.cli.run.open_target", lambda *_: target)
        fixed = "--level", "soak", "--class", "unit-16", "--json", tmp_path / name, *published
        return cli("run", "--target", "reference", *fixed, *options)

    return run


def test_shards_of_two_devices_are_neither_merged_nor_resumed(cli, published, soak, tmp_path):
    for shard, device in enumerate("AB"):
        soak(f"{shard}.json", device, "--count", 2, "--shard", f"{shard}/2")
    before = (tmp_path / "0.json").read_text()
    merged = cli("merge", tmp_path / "0.json", tmp_path / "1.json", *published)
    resumed = soak("0.json", "B", "--count", 4, "--shard", "0/2")
    for done in (merged, resumed):
        assert (done.status, "names another device" in done.err) == (2, True)
    assert (tmp_path / "0.json").read_text() == before


def test_a_shard_that_was_cut_short_is_incomplete_until_it_is_resumed(
    cli, published, soak, tmp_path
):
    soak("0.json", "A", "--count", 4, "--shard", "0/2")
    soak("1.json", "A", "--count", 4, "--shard", "1/2", stop=3)
    paths = tmp_path / "0.json", tmp_path / "1.json"
    for given in ([*paths, "--json", tmp_path / "all.json"], [tmp_path / "all.json"]):
        done = cli("merge", *given, *published)
        assert (done.status, "Shard 1 stopped after 2 of 4 cases" in done.out) == (2, True)
    soak("1.json", "A", "--count", 4, "--shard", "1/2")
    assert cli("merge", *paths, *published).status == 0


def test_a_shard_with_no_end_says_where_it_stopped(cli, published, soak, tmp_path):
    soak("0.json", "A", stop=3)
    assert (
        "may have been cut short. They stopped after 2 cases"
        in cli("merge", tmp_path / "0.json", *published).out
    )


def test_a_soak_file_whose_counts_disagree_is_refused(cli, published, soak, tmp_path):
    soak("0.json", "A", "--count", 2)
    whole = json.loads((tmp_path / "0.json").read_text())
    (tmp_path / "0.json").write_text(json.dumps(whole | {"done": {"0": 9}}))
    assert "its counts do not agree" in cli("merge", tmp_path / "0.json", *published).err


def test_a_soak_holds_a_device_to_its_model(cli, published):
    options = "--class", "unit-16", "--level", "soak", "--count", 10, "--disclosed", "h100"
    own, other = (
        cli("run", "--target", f"model:{x}", *options, *published) for x in ("h100", "a100")
    )
    assert (own.status, "All 10 answers fit the model nvidia-hopper" in own.out) == (0, True)
    assert (other.status, "nvidia-hopper does not fit" in other.out) == (1, True)
