"""The kit's examples, run as its guide says."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from stdmm.core.formats import BINARY16, BINARY32
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.suite.bins import groups_of
from stdmm_conformance.suite.case import Case

pytest.importorskip("amaranth")

STORED = Path(__file__).parents[1] / "stored"
RTL = f"RTL=examples/stdmm_unit.v {Path(__file__).with_name('package_checks.sv')}"


def empty_bins(steps):
    """Those of a single dot product that the suite's own code finds empty."""
    cases = []
    for id, _, _, step in steps:
        inputs = {x: Tensor(step[x].astype(np.uint16), BINARY16) for x in "ab"}
        inputs["c"] = Tensor(step["c"].astype(np.uint32), BINARY32)
        attributes = {"profile": "blocked", "out_format": "binary32"}
        cases.append(Case(id, (), "", Question("matmul", attributes, inputs), {}))
    return {
        (group.name, str(bin))
        for group in groups_of("unit-16", cases)
        for bin in group.empty
        if group.name not in ("bare shapes", "options by size")
    }


def counts_in(listing):
    version, *lines = listing.read_text().splitlines()
    assert version == "# stdmm coverage 1"
    rows = (line.split("\t") for line in lines)
    return {(group, name): int(count) for _, group, name, count in rows}


# One test, so that workers do not each build the simulation.
def test_the_scoreboard_passes_our_unit_and_catches_a_fault(kit, run, read_steps):
    def make(*words):
        return run(kit, "make", "-s", "CFLAGS=-O0", "OPT=-O0", RTL, *words)

    def bench(*words):
        return run(kit, kit / "build/bench/Vbench", *words)

    run(kit, "verilator", "--version")
    passed = make("scoreboard", "ARGS=+random=800")
    assert passed.returncode == 0, passed.stdout
    assert "800 results checked, 0 wrong" in passed.stdout
    for line in (
        "3 * 3 + 1: 0 41200000",
        "too long: invalid request",
        "3 * 3: 0 4022000000000000",
        "1 + 1/32: 0 39",
        "3 in nvfp4: 0 7 28 40000000",
    ):
        assert line in passed.stdout

    caught = make("fault", "ARGS=+random=1500")
    assert caught.returncode == 0
    assert "MISMATCH" in caught.stdout
    assert "caught the planted fault" in caught.stdout
    assert "FAILED" in caught.stdout
    assert "unknown arithmetic" in bench("+arithmetic=h100").stdout

    vectors = kit / "vectors/blocked/binary16+binary16.memh"
    replayed = bench(f"+vectors={vectors}", "+coverage=bins.txt")
    assert replayed.returncode == 0
    assert "formats: 1 of 2, but not (('bfloat16', 'bfloat16'), 'binary32')" in replayed.stdout
    counts = counts_in(kit / "bins.txt")
    assert {bin for bin, count in counts.items() if not count} == empty_bins(read_steps(vectors))
    old_steps = STORED / "steps-1/blocked/binary16+binary16.memh"
    stored = bench(f"+vectors={old_steps}", "+coverage=bins.txt")
    assert (stored.returncode, " 0 wrong" in stored.stdout) == (0, True)
    assert counts_in(STORED / "coverage-1.txt").items() <= counts_in(kit / "bins.txt").items()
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


def test_a_class_that_the_examples_cannot_drive_is_refused(kit, run):
    refused = run(kit, "make", "-n", "scoreboard", "CLASS=unit-nvfp4")
    assert refused.returncode != 0
    assert "no ports for unit-nvfp4" in refused.stdout


def test_no_fault_is_said_to_be_planted_in_another_unit(kit, run):
    refused = run(kit, "make", "-n", "fault", "RTL=examples/wrapper.sv block/stdmm_block.v")
    assert refused.returncode != 0
    assert "leave out RTL" in refused.stdout


def test_an_unknown_handshake_does_not_hang_the_bench(kit, run, tmp_path):
    """Verilator has no unknown bits, and Icarus cannot run the whole bench."""
    bench = (kit / "examples/bench.sv").read_text()
    watchdog = re.search(r"  int idle = 0;.*?\n  end\n", bench, re.DOTALL)[0]
    (tmp_path / "top.sv").write_text(
        "module top; localparam int PATIENCE = 10;\n"
        "logic clk = 0, in_valid = 1, in_ready, out_valid = 0; always #5 clk = ~clk;\n"
        f"{watchdog} initial #1000 $finish; endmodule\n"
    )
    assert run(tmp_path, "iverilog", "-g2012", "top.sv").returncode == 0
    assert "the unit takes no block" in run(tmp_path, "vvp", "a.out").stdout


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
