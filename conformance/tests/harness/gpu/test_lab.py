"""`make lab`, with scripts in place of the GPU's tools, and the mock in place of the harness."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

from stdmm_conformance import cli
from stdmm_conformance.files import documents
from stdmm_conformance.lab import machine, steps
from stdmm_conformance.lab.running import Runner

ROOT = Path(__file__).parents[4]
H100 = "echo '9.0, NVIDIA H100 80GB HBM3, 580.1'"


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """tools({"nvcc": "exit 1"}) puts shell scripts first on PATH."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(scripts):
        for name, text in scripts.items():
            (folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (folder / name).chmod(0o755)

    return install


def make_lab(tmp_path, *skipped):
    """The finished process, the steps' records by name, and the archive's files."""
    if shutil.which("make") is None:
        pytest.skip("needs make")
    options = f"--brief --device cpu --folder '{tmp_path}/the results' --jobs 2"
    options += "".join(f" --skip '{name}'" for name in skipped)
    command = ["make", "lab", f"PYTHON={sys.executable}", f"LAB={options}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    (path,) = (tmp_path / "the results").iterdir()
    assert f"Please send us {path}" in done.stdout
    with tarfile.open(path) as archive:
        members = (x for x in archive if x.isfile())
        files = {x.name.partition("/")[2]: archive.extractfile(x).read() for x in members}
    documents.validate(summary := json.loads(files["lab.json"]), "lab", "lab.json")
    return done, {step["name"]: step for step in summary["steps"]}, files


@pytest.mark.skipif(find_spec("torch") is None, reason="needs the extra torch")
def test_on_a_mock_h100(mock, tools, tmp_path, monkeypatch):
    monkeypatch.setenv("MOCK_ARCHITECTURE", "sm_90")
    tools({"nvidia-smi": H100, "nvcc": f"cp '{mock}' harness"})
    # Only one step imports PyTorch, and none searches for a model: those are most of the cost.
    skipped = "*mma.sync", "*unit-8*", "*-torch*", "identify*", "fingerprint"
    done, found, files = make_lab(tmp_path, *skipped)
    assert done.returncode == 0, done.stdout
    assert [x["outcome"] for x in found.values()] == ["done"] * 8
    assert "-gencode=arch=compute_90a,code=sm_90a" in found["build"]["command"]
    assert all(Path(x).is_file() for x in found["build"]["command"][6:])
    # The mock is a chain of fused multiply-adds: unbiased, and not what an H100 is.
    assert b"Nor does the model nvidia-hopper fit" in files["suite-unit-16-wgmma.log"]
    (surveyed,) = json.loads(files["survey-wgmma.json"])["formats"]
    assert surveyed["properties"]["unbiased"]["status"] == "holds"
    assert b"\n0 of the results" in files["timing.log"]
    assert sum(name.startswith("captures-wgmma/") for name in files) == 12
    assert "harness" not in files


def test_a_failed_build_is_recorded(tools, tmp_path):
    tools({"nvidia-smi": H100, "nvcc": 'test "$1" = --version || { echo no room; exit 1; }'})
    done, found, files = make_lab(tmp_path, "*torch*", "timing", "fingerprint")
    assert (done.returncode, files["build.log"]) == (2, b"no room\n")
    assert [x["outcome"] for x in found.values()] == ["done", "done", "failed", *["skipped"] * 12]


def test_every_command_of_stdmm_parses_and_each_class_has_its_model(mock, tools, tmp_path):
    tools({"nvidia-smi": H100})
    for name in ("wgmma", "mma.sync"):
        arguments = "--instruction", name, "--count", "1", "--capture", f"captures-{name}"
        subprocess.run([mock, *arguments], cwd=tmp_path, env={"MOCK_ARCHITECTURE": "sm_90"})
    commands, parsed = typer.main.get_command(cli.build_app()).commands, {}
    for step in steps.steps(machine.find_gpu("harness"), "cuda"):
        words = step.command(tmp_path) if callable(step.command) else step.command
        if words[1:3] == ("-m", "stdmm_conformance"):
            for extra in (step.brief.split(), []):
                parsed[step.name] = commands[words[3]].make_context("", [*words[4:], *extra]).params
    assert len(parsed) == 16
    models = [x["disclosed"] for name, x in parsed.items() if name.startswith("suite")]
    assert models == ["nvidia-hopper"] * 3 + ["nvidia-hopper-mma"]


@pytest.mark.parametrize(
    ("scripts", "flags", "instructions"),
    [
        (
            {"nvidia-smi": "echo '8.0, A100, 1'; echo '8.0, A100, 1'; echo '10.0, B200, 1'"},
            ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_100,code=sm_100"],
            ("mma.sync",),
        ),
        (
            {"nvidia-smi": "exit 9", "rocm_agent_enumerator": "echo gfx000; echo gfx942"},
            ["--offload-arch=gfx942"],
            ("mfma",),
        ),
    ],
)
def test_other_gpus(tools, scripts, flags, instructions):
    tools(scripts)
    gpu = machine.find_gpu("harness")
    assert ([x for x in gpu.build if "arch=" in x], gpu.instructions) == (flags, instructions)


def test_the_rest_go_on_whatever_a_step_does(tmp_path):
    def step(name, script, seconds=60, **options):
        return steps.Step(name, seconds, ("sh", "-c", script), **options)

    table = [
        step("hangs", "sleep 300", 0),
        step("needy", "true", needs=("hangs",)),
        steps.Step("absent", 60, ("./absent",)),
        step("finds", "exit 1", may_find_fault=True),
        step("crashes", "echo 'Traceback (most recent call last)'; exit 1", may_find_fault=True),
        step("slow", "sleep 0.3; touch slow"),
        step("last", "test -f slow", alone=True),
    ]
    records = Runner(tmp_path, time.monotonic() + 300).run(table, 8, str)
    assert records[2].detail.startswith("there is no ./absent: install it")
    outcomes = [x.outcome for x in records]
    assert outcomes == ["timed out", "skipped", "failed", "done", "failed", "done", "done"]
    # What little time there is goes to the step that it was kept for.
    outcomes = [x.outcome for x in Runner(tmp_path, time.monotonic() + 59).run(table[-2:], 1, str)]
    assert outcomes == ["timed out", "done"]


def test_the_stored_summary_keeps_opening():
    stored = documents.load(ROOT / "conformance/tests/stored/lab-1.json", "lab")
    assert [step["outcome"] for step in stored["steps"]] == ["failed"]
