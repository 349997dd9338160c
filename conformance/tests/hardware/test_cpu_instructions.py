import platform
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stdmm
from stdmm.arrays.codes import Encoded
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32
from stdmm_conformance.hardware.compare import mismatches
from stdmm_conformance.hardware.cpu import MODES, CpuProgram
from stdmm_conformance.hardware.inputs import hard_dots
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.targets.isolation import open_target

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="this is no x86 CPU")


def question(length=5, format=BFLOAT16, **attributes):
    dots = hard_dots(np.random.default_rng(1), format, format, BINARY32, 12, max(length, 1))
    inputs = {
        "a": Tensor(dots.a[:3, :length], format),
        "b": Tensor(dots.b[:4, :length].T, format),
        "c": Tensor(dots.c.reshape(3, 4), BINARY32),
    }
    usual = {"profile": "blocked", "out_format": "binary32", "rounding": "rne", "saturate": False}
    return Question("matmul", usual | attributes, inputs)


@pytest.mark.parametrize("mode", MODES)
def test_the_model_matches_the_instruction(mode):
    model = stdmm.load_model(MODES[mode].model)
    (rule,) = model.instructions
    wrong = replace(model, instructions=(replace(rule, rounding="rtz", add_rounding="rtz"),))
    try:
        with closing(CpuProgram(mode)) as program:
            assert list(mismatches(program, model, 20_000 // program.mode.length))[:3] == []
            assert next(mismatches(program, wrong, 500)).startswith(f"{mode} bfloat16")
    except (NotImplementedError, stdmm.InputError) as reason:
        pytest.skip(str(reason))


def test_the_inputs_reach_special_values_and_both_ends_of_the_range():
    dots = hard_dots(np.random.default_rng(0), BFLOAT16, BFLOAT16, BINARY32, 20_000, 2)
    a, b = (Encoded(codes, BFLOAT16).binary64() for codes in dots[:2])
    with np.errstate(invalid="ignore"):
        size = abs(a * b)
    kinds = [np.isnan(a), np.isinf(a), (a != 0) & (abs(a) < 2.0**-126), np.signbit(a) & (a == 0)]
    kinds += [(size > 2.0**edge / 4) & (size < 2.0**edge * 4) for edge in (-149, -126, 128)]
    assert min(kind.mean() for kind in kinds) > 0.005


@needs_x86
@pytest.mark.parametrize(("name", "flag"), [("x86", "avx512_bf16"), ("x86:amx", "amx_bf16")])
def test_the_target_is_unsupported_on_a_cpu_without_the_instruction(name, flag):
    info = Path("/proc/cpuinfo")
    if not info.exists() or flag in info.read_text().split():
        pytest.skip(f"this CPU may have {flag}")
    with open_target(name) as target, pytest.raises(NotImplementedError, match="this CPU has no"):
        target.answer(question())


@needs_x86
@pytest.mark.parametrize("mode", ["vdpbf16ps-emulated", "amx-emulated"])
def test_the_targets_agree_on_whole_matrices(mode):
    with open_target(f"x86:{mode}") as cpu, open_target(f"model:{MODES[mode].model}") as model:
        assert "Emulation" in cpu.notes[0]
        for length in (0, 1, 5, 70):
            asked = question(length)
            assert cpu.answer(asked)["d"].tolist() == model.answer(asked)["d"].tolist()
        for asked in (question(format=BINARY16), question(rounding="rtz"), question(split=32)):
            with pytest.raises(NotImplementedError):
                cpu.answer(asked)


@needs_x86
def test_the_program_refuses_bad_input():
    with closing(CpuProgram("vdpbf16ps-emulated")) as program:
        for arguments in ([], ["other", "2"], [program.name, "-1"], [program.name, "2"]):
            done = subprocess.run([*program.command, *arguments], input=b"abc", capture_output=True)
            assert (done.returncode, done.stdout, bool(done.stderr)) == (2, b"", True)
