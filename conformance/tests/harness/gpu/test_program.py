"""Captures, options and faults, on the mock."""

import subprocess

import numpy as np
import pytest

import stdmm
from stdmm_conformance.hardware.captures import read_capture, replay

QUESTION = """case 1 matmul
input a bfloat16 1 2 codes 2 3f80 4000
input b bfloat16 2 1 codes 2 4040 4080
output d binary32 1 1
end
"""


def run(program, *arguments, questions=""):
    return subprocess.run(
        [program, *arguments], input=f"stdmm 1\n{questions}", capture_output=True, text=True
    )


@pytest.mark.parametrize("name", ["sm_89 mma.sync", "sm_90 wgmma", "gfx90a mfma", "gfx942 mfma"])
def test_captures_replay_on_the_model_of_the_mock(mock, device, cli, tmp_path, name):
    gpu, folder = device(name), tmp_path / "captures"
    assert run(mock, *gpu.options, "--capture", folder, "--count", "70").returncode == 0
    assert {path.stem for path in folder.iterdir()} == {x.name for x in gpu.instructions}
    ran = cli("replay", folder, "--model", gpu.model)
    assert ran.status == 0, ran.out + ran.err
    assert f"{70 * len(gpu.instructions):,}" in ran.out


@pytest.mark.parametrize(
    ("name", "models"),
    [
        ("sm_80 mma.sync", {"nvidia-ampere"}),
        ("sm_89 mma.sync", {"nvidia-ada"}),
        ("sm_90 mma.sync", {"nvidia-hopper", "nvidia-hopper-mma"}),
        ("sm_90 wgmma", {"nvidia-hopper"}),
        ("sm_100 mma.sync", {"nvidia-blackwell", "nvidia-blackwell-mma"}),
        ("gfx90a mfma", {"amd-cdna2"}),
        ("gfx942 mfma", {"amd-cdna3"}),
    ],
)
def test_a_capture_names_a_model_that_has_its_instruction(mock, device, tmp_path, name, models):
    folder = tmp_path / "captures"
    run(mock, *device(name).options, "--capture", folder, "--count", "1")
    captures = [read_capture(path) for path in folder.iterdir()]
    assert {capture.model for capture in captures} == models
    assert not any(replay(x, stdmm.load_model(x.model)).unsupported for x in captures)


def test_captures_hold_every_kind_of_value(mock, device, tmp_path):
    device("gfx90a mfma")
    run(mock, "--capture", tmp_path, "--count", "600")
    records = read_capture(tmp_path / "v_mfma_f32_16x16x16f16.txt").records
    operands = np.uint16([x.a.codes + x.b.codes for x in records])
    assert {0, 0x8000, 1, 0x7BFF, 0x7C00, 0xFC00} <= set(operands.flat)
    assert np.isnan(operands.view(np.float16)).any()
    records = read_capture(tmp_path / "v_mfma_f32_16x16x16bf16_1k.txt").records
    sizes = np.abs(np.uint32([x.d for x in records]).view(np.float32))
    for low, high in (2.0**-149, 2.0**-127), (0.5, 8), (2.0**124, np.finfo(np.float32).max):
        assert ((low <= sizes) & (sizes <= high)).sum() >= 3


def test_the_seed_decides_the_records(mock, device, tmp_path):
    device("gfx90a mfma")
    found = []
    for folder, seed in ("first", "7"), ("again", "7"), ("other", "8"):
        run(mock, "--capture", tmp_path / folder, "--count", "5", "--seed", seed)
        found.append(read_capture(min((tmp_path / folder).iterdir())).records)
    assert found[0] == found[1] != found[2]


def test_a_capture_is_never_overwritten(mock, device, tmp_path):
    device("gfx90a mfma")
    earlier = tmp_path / "v_mfma_f32_16x16x16f16.txt"
    earlier.write_text("earlier")
    ran = run(mock, "--capture", tmp_path)
    assert (ran.returncode, earlier.read_text()) == (2, "earlier")
    assert "exists already" in ran.stderr


@pytest.mark.parametrize(
    ("environment", "arguments", "message"),
    [
        ({"MOCK_ARCHITECTURE": "sm_75"}, [], "this GPU is sm_75"),
        ({"MOCK_ARCHITECTURE": "gfx1100"}, [], "this GPU is gfx1100"),
        ({"MOCK_ARCHITECTURE": "sm_90", "MOCK_BUILT": "3"}, [], "build it for sm_90a"),
        ({"MOCK_ARCHITECTURE": "sm_89", "MOCK_BUILT": "1"}, [], "build it for sm_89"),
        ({}, ["--instruction", "wgmma"], "give --instruction mma.sync"),
        ({}, ["--device", "1"], "there is no GPU 1"),
        ({}, ["--device", "-1"], "give a whole number"),
        ({}, ["--count", "50001"], "from 1 to 50000"),
        ({}, ["--seed", "9" * 30], "give a whole number"),
        ({}, ["--seed"], "needs a value"),
        ({}, ["cases.txt"], "there is no option"),
        ({}, ["--count", "1", "--capture", "no/such/folder"], "cannot write"),
    ],
)
def test_what_cannot_run_gets_one_line(
    mock, monkeypatch, tmp_path, environment, arguments, message
):
    monkeypatch.chdir(tmp_path)
    for key, value in ({"MOCK_ARCHITECTURE": "sm_80"} | environment).items():
        monkeypatch.setenv(key, value)
    ran = run(mock, *arguments)
    assert ran.returncode == 2
    assert message in ran.stderr
    assert ran.stderr.count("\n") == 1


def test_no_failed_runtime_call_goes_unnoticed(mock, device, monkeypatch):
    device("gfx90a mfma")
    monkeypatch.setenv("MOCK_CALLS", "1")
    clean = run(mock, questions=QUESTION)
    assert clean.stdout.endswith("result 1 41300000\n")
    kinds = set()
    for call in range(1, int(clean.stderr) + 1):
        monkeypatch.setenv("MOCK_FAIL", str(call))
        last = run(mock, questions=QUESTION).stdout.splitlines()[-1]
        assert "failed: planted fault" in last
        kinds.add(last.split()[0])
    assert kinds == {"refuse", "error"}


@pytest.mark.parametrize(
    ("old", "new", "reply"),
    [
        ("end", "input alpha binary32 1 1 codes 1 40000000 end", "unsupported"),
        ("end", "input c binary16 1 1 codes 1 3c00 end", "unsupported"),
        ("end", "attribute split 1 end", "unsupported"),
        ("end", "attribute rounding rtz end", "unsupported"),
        ("end", "attribute saturate true end", "unsupported"),
        ("end", "attribute a_scaled mxfp4 end", "unsupported"),
        ("end", "attribute accumulator binary16 end", "unsupported"),
        ("d binary32", "d binary16", "unsupported"),
        ("a bfloat16", "a binary16", "unsupported"),
        ("matmul", "convert", "unsupported"),
        ("d binary32 1 1", "d binary32 2 1", "error"),
        ("end", "input c binary32 0 1 codes 0 end", "error"),
    ],
)
def test_it_answers_only_what_an_instruction_does(mock, device, old, new, reply):
    device("sm_80 mma.sync")
    last = run(mock, questions=QUESTION.replace(old, new)).stdout.splitlines()[-1]
    assert last.startswith(f"{reply} 1 ")


def test_it_works_offline(mock, device, cli, tmp_path):
    gpu, bundle, results = device("sm_89 mma.sync"), tmp_path / "bundle", tmp_path / "results.txt"
    assert cli("export", bundle, "--case", "field/batch-dependent-row/*").status == 0
    with (bundle / "cases.txt").open() as cases:
        results.write_bytes(subprocess.check_output([mock], stdin=cases))
    checked = cli("check", bundle, results, "--disclosed", gpu.model)
    assert checked.status == 0, checked.out + checked.err
    assert "answers fit the model" in " ".join(checked.out.split())


@pytest.mark.parametrize(("built", "count", "lacks"), [(67, 8, " into binary16:"), (65, 4, ":")])
def test_a_build_by_an_older_cuda_runs_the_rest_and_says_so(
    mock, monkeypatch, tmp_path, built, count, lacks
):
    monkeypatch.setenv("MOCK_ARCHITECTURE", "sm_89")
    monkeypatch.setenv("MOCK_BUILT", str(built))
    sentence = f"This build has no 8-bit mma.sync{lacks} build it with CUDA 12.8"
    greeting = subprocess.check_output([mock], input="stdmm 1\n", text=True)
    assert (f"note {sentence}" in greeting, " e4m3" in greeting) == (True, count == 8)
    folder = tmp_path / "captures"
    said = subprocess.check_output([mock, "--capture", folder, "--count", "1"], text=True)
    assert (sentence in said, len(list(folder.iterdir()))) == (True, count)
