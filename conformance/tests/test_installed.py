"""The built wheel, away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = (
    "reference/stdmm",
    "reference/rtl/stdmm_rtl",
    "conformance/stdmm_conformance",
    "proofs/stdmm_proofs",
)


def test_the_wheel_holds_everything_and_runs_the_suite(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        shipped = set(wheel.namelist())
    folders = {ROOT / x: Path(x).name for x in PACKAGES} | {
        ROOT / "conformance/harness": "stdmm_conformance/harness"
    }
    folders |= {
        ROOT / "reference/c" / x: f"stdmm_conformance/libstdmm/{x}"
        for x in ("include", "src", "dpi")
    }
    files = {
        f"{name}/{path.relative_to(folder).as_posix()}"
        for folder, name in folders.items()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert files <= shipped

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    where = run("-c", "import stdmm_conformance.files.harness as h; print(h.HARNESS, h.LIBSTDMM)")
    package = tmp_path / "site/stdmm_conformance"
    assert where.stdout == f"{package / 'harness'} {package / 'libstdmm'}\n"
    command = "-m", "stdmm_conformance", "run", "--target", "numpy", "--case", "examples/*"
    done = run(*command)
    assert (done.returncode, "Verdict: non-conformant" in done.stdout) == (1, True), done.stderr


@pytest.mark.parametrize(
    "statement", ["import stdmm", "import stdmm_conformance.cli as c; c.build_app()"]
)
def test_starting_up_loads_no_optional_or_heavy_package(statement):
    heavy = {"torch", "numba", "z3", "sympy", "amaranth", "transformers", "matplotlib", "jax"}
    program = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert heavy & set(loaded.stdout.split()) == set()
