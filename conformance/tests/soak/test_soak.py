"""The soak level."""

import json

import pytest


@pytest.fixture
def soak(cli, published, tmp_path):
    """Run a soak into the named file, and return the result and the file's contents."""

    def run(name, *options, target="fast"):
        path = tmp_path / name
        fixed = "--level", "soak", "--class", "unit-16", "--json", path, *published
        result = cli("run", "--target", target, *fixed, *options)
        return result, json.loads(path.read_text())

    return run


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
