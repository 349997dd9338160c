"""The harness's own packing and tiling, on mock instructions written from the manuals."""

import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import stdmm
from stdmm.core.formats import format_named
from stdmm_conformance.files.harness import HARNESS
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.targets.base import TargetOptions, answer_from_result
from stdmm_conformance.targets.pipe import PipeTarget

DEVICES = ["sm_89 mma.sync", "sm_90 wgmma", "gfx90a mfma", "gfx942 mfma"]


def _question(instruction, m, n, k):
    rng = np.random.default_rng([m, n, k])
    shapes = {"a": (m, k), "b": (k, n), "c": (m, n)}
    formats = map(format_named, (instruction.a, instruction.b, instruction.d))
    inputs = {}
    for (name, shape), format in zip(shapes.items(), formats, strict=True):
        values = stdmm.convert(
            rng.normal(size=shape) * 2.0 ** rng.integers(-4, 4, shape), format.name
        )
        inputs[name] = Tensor(values.view(f"u{values.itemsize}"), format)
    return Question("matmul", _attributes(instruction), inputs)


def _attributes(instruction):
    plain = {"profile": "blocked", "rounding": "rne", "saturate": False}
    return plain | {"out_format": instruction.d, "accumulator": instruction.d}


@pytest.mark.parametrize("name", DEVICES)
def test_any_shape_is_one_chain_in_ascending_k(mock, device, name):
    gpu = device(name)
    model = stdmm.load_model(gpu.model)
    with closing(PipeTarget([str(mock), *gpu.options], TargetOptions())) as target:
        for instruction in gpu.instructions:
            k = instruction.k
            for shape in (1, 1, 1), (66, 1, k), (2, 18, k + 1), (1, 2, 3 * k - 1), (0, 2, 3):
                question = _question(instruction, *shape)
                operands, options = question.call()
                d = stdmm.matmul(
                    *operands, **options | {"arithmetic": model, "engine": "reference"}
                )
                expected = answer_from_result(d, question)["d"]
                assert np.array_equal(target.answer(question)["d"], expected), (instruction, shape)


def test_an_empty_sum_applies_the_instruction_once_to_zeros(mock, device):
    instruction = device("sm_89 mma.sync").instructions[0]
    empty = _question(instruction, 1, 3, 0)
    c = Tensor(np.uint32([[0x8000_0000, 0xFF80_0001, 0x3F80_0001]]), format_named("binary32"))
    with closing(PipeTarget([str(mock)], TargetOptions())) as target:
        d = target.answer(Question("matmul", empty.attributes, {**empty.inputs, "c": c}))["d"]
    assert d.tolist() == [[0, 0x7FC0_0000, 0x3F80_0001]]


@pytest.mark.parametrize("name", ["sm_90 wgmma", "gfx942 mfma"])
def test_the_suite_finds_the_mock_equal_to_its_model(mock, device, cli, name):
    gpu = device(name)
    target = " ".join([f"exec:{mock}", *gpu.options])
    cases = ["--level", "smoke", "--case", "window/*", "--case", "specials/*"]
    ran = cli("run", "--target", target, *cases, "--disclosed", gpu.model)
    assert ran.status == 0, ran.out + ran.err
    assert "answers fit the model" in " ".join(ran.out.split())
    assert "compiled, not run on a GPU" in " ".join(ran.out.split())


@pytest.fixture
def plant(compile_cpp, host_objects, mock_object, tmp_path):
    def build(right, wrong):
        text = (HARNESS / "gpu" / "layouts.cpp").read_text()
        assert text.count(right) == 1
        source = tmp_path / "layouts.cpp"
        source.write_text(text.replace(right, wrong))
        return compile_cpp(mock_object, *(host_objects | {"layouts.cpp": source}).values())

    return build


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("sm_80 mma.sync", "k_byte / 16 * 2 + row / 8", "k_byte / 16 + row / 8 * 2"),
        ("sm_80 mma.sync", "k_byte, k_byte / 16)", "k_byte, 1 - k_byte / 16)"),
        ("sm_80 mma.sync", "row % 16 / 8 * 2 + column % 2", "row % 16 / 8 + column % 2 * 2"),
        ("sm_90 wgmma", "row / 16 * 32", "(3 - row / 16) * 32"),
        ("sm_90 wgmma", "k_byte / 16 * int(leading", "k_byte / 16 * 2 * int(leading"),
        ("gfx942 mfma", "row / 4 * 16 + column, row % 4", "row % 4 * 16 + column, row / 4"),
    ],
)
def test_the_harness_refuses_to_start_with_a_misplaced_entry(
    plant, device, cli, name, right, wrong
):
    device(name)
    ran = cli("run", "--target", f"exec:{plant(right, wrong)}", "--level", "smoke")
    assert ran.status == 2
    assert "got a product of small integers wrong" in " ".join(ran.err.split())


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("sm_80 mma.sync", "k_byte % 16 / 4", "(k_byte ^ 4) % 16 / 4"),
        ("sm_90 wgmma", "k_byte / 16 * int(leading", "(1 - k_byte / 16) * int(leading"),
        ("gfx90a mfma", "k_byte % 8)", "(k_byte ^ 4) % 8)"),
    ],
)
def test_replay_catches_an_order_of_k_that_a_and_b_share(
    plant, device, cli, tmp_path, name, right, wrong
):
    """Exact products cannot show this, so the harness's own check lets it through."""
    gpu, folder = device(name), tmp_path / "captures"
    subprocess.run([plant(right, wrong), "--capture", folder, "--count", "20"], check=True)
    assert cli("replay", folder, "--model", gpu.model).status == 1


def _atom(name, instruction):
    """The same instruction in tensor-layouts, which follows CuTe and Composable Kernel."""
    nvidia = pytest.importorskip("tensor_layouts.atoms_nv")
    amd = pytest.importorskip("tensor_layouts.atoms_amd")
    d, a, b = (part.upper().replace("FP8", "F8") for part in instruction.types)
    k = instruction.k
    if "wgmma" in name:
        return nvidia.SM90_64x8x16_F16F16F16_SS
    if "mfma" in name:
        return getattr(amd, f"CDNA3_16x16x{k}_{d}{a}{b}_MFMA")
    return getattr(nvidia, f"SM{89 if k == 32 else 80}_16x8x{k}_{d}{a}{b}{d}_TN")


def test_the_mock_has_the_layouts_that_another_library_has(compile_cpp, instructions):
    program = compile_cpp(Path(__file__).parent / "print_isa.cpp")
    for name in DEVICES:
        for instruction in instructions[name]:
            atom = _atom(name, instruction)
            (m, n, _), k = atom.shape_mnk, instruction.k
            lines = subprocess.check_output([program, instruction.name], text=True).splitlines()
            assert len(lines) == m * n + (0 if "wgmma" in name else (m + n) * k)
            for matrix, *numbers in map(str.split, lines):
                thread, element, row, column = map(int, numbers)
                if "mfma" in name:
                    if matrix != "c":
                        continue  # Its MFMA operand layouts cover only the first quarter of K.
                    thread = divmod(thread, 16)  # as its documentation splits a lane
                # Its offsets run down the columns of A, of C, and of B's transpose.
                offset = row * n + column if matrix == "b" else column * m + row
                found = getattr(atom, f"{matrix}_layout")(thread, element)
                assert found == offset, (instruction.name, matrix, numbers)
