import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from stdmm_conformance.files.harness import HARNESS

HERE = Path(__file__).parent
STRICT = ("-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{HARNESS / 'gpu'}")

MMA = "mma.sync.aligned.m16n8k{k}.row.col.{d}.{a}.{b}.{d}"
WGMMA = "wgmma.mma_async.sync.aligned.m64n8k{k}.{d}.{a}.{b}"
FORMATS = {"f32": "binary32", "f16": "binary16", "bf16": "bfloat16", "xf32": "tf32"}
FORMATS |= {"fp8": "e4m3fnuz", "bf8": "e5m2fnuz"}


def _instruction(pattern, k, d, a, b):
    formats = {key: FORMATS.get(name, name) for key, name in {"a": a, "b": b, "d": d}.items()}
    name = pattern.format(k=k, d=d, a=a, b=b)
    return SimpleNamespace(name=name, k=k, types=(d, a, b), **formats)


def _nvidia(pattern):
    wide = [(16, "f32", "f16"), (16, "f16", "f16"), (16, "f32", "bf16"), (8, "f32", "tf32")]
    narrow = ("e4m3", "e5m2")
    return [_instruction(pattern, k, d, a, a) for k, d, a in wide] + [
        _instruction(pattern, 32, d, a, b) for d in ("f32", "f16") for a in narrow for b in narrow
    ]


@pytest.fixture(scope="session")
def instructions():
    """What each device should offer, by its architecture and the harness's --instruction."""
    gfx942 = [
        _instruction("v_mfma_f32_16x16x{k}_{a}", k, "f32", a, a)
        for k, a in ((16, "f16"), (16, "bf16"), (8, "xf32"))
    ]
    gfx942 += [
        _instruction("v_mfma_f32_16x16x32_{a}_{b}", 32, "f32", a, b)
        for a in ("fp8", "bf8")
        for b in ("fp8", "bf8")
    ]
    return {
        "sm_80 mma.sync": _nvidia(MMA)[:4],
        "sm_89 mma.sync": _nvidia(MMA),
        "sm_90 mma.sync": _nvidia(MMA),
        "sm_100 mma.sync": _nvidia(MMA),
        "sm_90 wgmma": _nvidia(WGMMA),
        "gfx90a mfma": [
            _instruction("v_mfma_f32_16x16x16f16", 16, "f32", "f16", "f16"),
            _instruction("v_mfma_f32_16x16x16bf16_1k", 16, "f32", "bf16", "bf16"),
        ],
        "gfx942 mfma": gfx942,
    }


@pytest.fixture(scope="session")
def compile_cpp(tmp_path_factory):
    if shutil.which("c++") is None:
        pytest.skip("needs a C++ compiler")

    def build(*arguments):
        output = tmp_path_factory.mktemp("gpu") / "output"
        subprocess.run(["c++", *STRICT, "-o", output, *arguments], check=True)
        return output

    return build


@pytest.fixture(scope="session")
def host_objects(compile_cpp):
    """The code that both harnesses share, by the name of its source."""
    sources = (HARNESS / "gpu").glob("*.cpp")
    return {source.name: compile_cpp("-c", "-D_GLIBCXX_ASSERTIONS", source) for source in sources}


@pytest.fixture(scope="session")
def mock_object(compile_cpp):
    return compile_cpp("-c", "-O1", HERE / "mock_harness.cpp")


@pytest.fixture(scope="session")
def mock(compile_cpp, host_objects, mock_object):
    """The harness, with a mock runtime and mock instructions in place of a GPU."""
    return compile_cpp(mock_object, *host_objects.values())


@pytest.fixture
def device(monkeypatch, instructions, tmp_path):
    """device("sm_90 wgmma") makes the mock that device, and gives the model of its arithmetic."""

    def become(name):
        architecture, family = name.split()
        monkeypatch.setenv("MOCK_ARCHITECTURE", architecture)
        entries = {(x.k, x.d, tuple(sorted({x.a, x.b}))) for x in instructions[name]}
        lines = ['version = 1\nname = "mock"\ntitle = "A chain of fused multiply-adds"']
        for number, (k, d, operands) in enumerate(sorted(entries)):
            if k < 32 or len(operands) == 2:
                lines.append(
                    f'[[instruction]]\nname = "{number}"\noperands = {list(operands)}\n'
                    f'mixed = {str(k == 32).lower()}\naccumulator = "{d}"\nlength = {k}'
                )
        model = tmp_path / "mock.toml"
        model.write_text("\n".join(lines))
        options = ["--instruction", family]
        return SimpleNamespace(model=model, options=options, instructions=instructions[name])

    return become
