"""The kit's examples, run as its guide says."""

import shutil
import sys
from pathlib import Path

import pytest

pytest.importorskip("amaranth")

RTL = f"RTL=examples/stdmm_unit.v {Path(__file__).with_name('package_checks.sv')}"


# One test, so that workers do not each build the simulation.
def test_the_scoreboard_passes_our_unit_and_catches_a_fault(kit, run):
    def make(*words):
        return run(kit, "make", "-s", "CFLAGS=-O0", "OPT=-O0", RTL, *words)

    def bench(*words):
        return run(kit, kit / "build/bench/Vbench", *words)

    run(kit, "verilator", "--version")
    passed = make("scoreboard")
    assert passed.returncode == 0, passed.stdout
    assert "5000 results checked, 0 wrong" in passed.stdout
    for line in (
        "3 * 3 + 1: 0 41200000",
        "too long: invalid request",
        "3 * 3: 0 4022000000000000",
        "1 + 1/32: 0 39",
        "3 in nvfp4: 0 7 28 40000000",
    ):
        assert line in passed.stdout

    caught = make("fault")
    assert caught.returncode == 0
    assert "MISMATCH" in caught.stdout
    assert "caught the planted fault" in caught.stdout
    assert bench("+fault").returncode != 0
    assert "unknown arithmetic" in bench("+arithmetic=h100").stdout

    vectors = kit / "vectors/blocked/binary16+binary16.memh"
    assert bench(f"+vectors={vectors}").returncode == 0
    (kit / "altered.memh").write_text(vectors.read_text()[:-9] + "12345678\n")
    altered = bench("+vectors=altered.memh")
    assert altered.returncode != 0
    assert "1 differ from the D" in altered.stdout

    sources = "examples/wrapper.sv", "block/stdmm_block.v"
    assert run(kit, "verilator", "--lint-only", *sources).stdout == ""

    pytest.importorskip("cocotb")
    run(kit, "iverilog", "-V")
    assert "TESTS=1 PASS=1" in make("cocotb", f"PYTHON={sys.executable}").stdout
    block = kit / "block/stdmm_block.v"
    block.write_text(block.read_text().replace("kept[0] | (|placed[45:0])", "1'b0"))
    shutil.rmtree(kit / "build/cocotb")
    failed = make("cocotb", f"PYTHON={sys.executable}")
    assert failed.returncode != 0
    assert "FAIL=1" in failed.stdout


def test_the_covergroups_compile(kit):
    pyslang = pytest.importorskip("pyslang")
    driver, parts = pyslang.driver.Driver(), ("scoreboard", "bench", "wrapper")
    sources = kit / "dpi/stdmm_pkg.sv", *(kit / f"examples/{x}.sv" for x in parts)
    words = " ".join(f'"{x}"' for x in (*sources, kit / "block/stdmm_block.v"))
    driver.addStandardArgs()
    assert driver.parseCommandLine(f"slang +define+STDMM_COVERGROUPS -Wnone {words}")
    assert driver.processOptions()
    assert driver.parseAllSources()
    assert driver.runFullCompilation(quiet=True)
