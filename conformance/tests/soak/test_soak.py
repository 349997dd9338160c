"""The soak level."""

import json
from pathlib import Path

import pytest

from stdmm_conformance.soak import shard as shards


@pytest.fixture
def soak(cli, published, tmp_path):
    """Run a soak into the named file, and return the result and the file's contents."""

    def run(name, *options, target="fast"):
        path = tmp_path / name
        fixed = "--level", "soak", "--class", "unit-16", "--json", path, *published
        result = cli("run", "--target", target, *fixed, *options)
        return result, json.loads(path.read_text())

    return run


@pytest.mark.usefixtures("undiagnosed")
def test_a_resumed_run_equals_an_unbroken_one(soak):
    _, whole = soak("whole.json", "--count", 8, target="model:h100")
    soak("parts.json", "--count", 3, target="model:h100")
    result, parts = soak("parts.json", "--count", 8, target="model:h100")
    assert result.status == 1
    assert parts == whole
    assert whole["totals"]["failed"] > 0


def test_shards_merge_into_the_whole(cli, published, soak, tmp_path):
    _, whole = soak("whole.json", "--count", 6)
    for shard in range(3):
        soak(f"{shard}.json", "--count", 2, "--shard", f"{shard}/3")
    paths = [tmp_path / f"{shard}.json" for shard in range(3)]
    assert cli("merge", *paths, "--json", tmp_path / "all.json", *published).status == 0
    assert json.loads((tmp_path / "all.json").read_text())["totals"] == whole["totals"]
    missing, repeated = (
        cli("merge", *paths[:2], *published),
        cli("merge", paths[0], *paths, *published),
    )
    assert (missing.status, "shards are missing" in missing.out) == (2, True)
    assert (repeated.status, "shard 0 again" in repeated.err) == (2, True)


def test_another_seed_gives_other_cases_and_cannot_resume(soak):
    _, first = soak("a.json", "--count", 3)
    _, second = soak("b.json", "--count", 3, "--seed", 1)
    result, kept = soak("a.json", "--count", 5, "--seed", 1)
    assert first["totals"]["elements"] != second["totals"]["elements"]
    assert (result.status, "another seed" in result.err, kept) == (2, True, first)


def test_the_printed_command_reproduces_a_failure(cli, published, soak):
    result, state = soak("a.json", "--count", 4, "--seed", 7, target="model:v100")
    command = result.out.split("To reproduce: stdmm ")[1].splitlines()[0].split()
    again = cli(*command, *published)
    assert again.status == 1
    assert f"First failure: {state['failures'][0]['id']} " in again.out


def test_every_operation_can_be_soaked(cli, published):
    result = cli("run", "--target", "fast", "--level", "soak", "--count", 20, *published)
    assert (result.status, "20 passed" in result.out) == (0, True)


def test_every_shard_meets_every_format(cli):
    options = "--class", "unit-16", "--level", "soak", "--shard", "0/2", "--count", 8
    out = cli("run", "--target", "fast", *options).out
    assert ("bfloat16" in out, "binary16" in out) == (True, True)


@pytest.mark.parametrize("flag", ["--json", "--html"])
def test_a_pattern_after_an_output_flag_loses_no_shard(cli, published, soak, tmp_path, flag):
    kept = [soak(f"{n}.json", "--count", 1, "--shard", f"{n}/2")[1] for n in range(2)]
    paths = [tmp_path / f"{n}.json" for n in range(2)]
    done = cli("merge", flag, *paths, *published)
    assert (done.status, "holds shard 0" in done.err) == (2, True)
    assert [json.loads(path.read_text()) for path in paths] == kept
    twice = [cli("merge", *paths, flag, tmp_path / "all", *published).status for _ in range(2)]
    assert twice == [0, 0]


def test_a_stream_gets_one_record_and_is_not_resumed(cli, published, monkeypatch):
    monkeypatch.setattr(shards, "SAVE_SECONDS", -1)
    options = "--level", "soak", "--class", "unit-16", "--count", 3, *published
    done = cli("run", "--target", "fast", *options, "--json", "/dev/stdout")
    assert (done.status, done.out.count('"stdmm": "soak"')) == (0, 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(("target", "status"), [("fast", 2), ("model:h100", 1)])
@pytest.mark.usefixtures("undiagnosed")
def test_a_record_that_cannot_be_saved_spares_the_verdict(cli, published, target, status):
    options = "--level", "soak", "--class", "unit-16", "--count", 8, *published
    done = cli("run", "--target", target, *options, "--json", "/dev/full")
    assert (done.status, "Verdict: " in done.out) == (status, True)
    assert "cannot write /dev/full" in done.err
