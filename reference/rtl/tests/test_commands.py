"""The target `rtl`, `stdmm verilog`, and the SystemVerilog testbench, as a user runs them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from stdmm_conformance.cli import main
from stdmm_conformance.targets import rtl
from stdmm_rtl import tools

TESTBENCH = Path(__file__).parents[3] / "conformance/harness/systemverilog/testbench.sv"


@pytest.fixture(autouse=True)
def emitted_once(monkeypatch, unit_verilog):
    monkeypatch.setattr(rtl, "unit_verilog", unit_verilog)


@pytest.fixture
def only_tools(monkeypatch, tmp_path):
    """only_tools("verilator") leaves nothing else on PATH but what Verilator's script needs."""

    def keep(*names):
        for name in (*names, "perl"):
            (tmp_path / name).symlink_to(shutil.which(name))
        monkeypatch.setenv("PATH", str(tmp_path))
        tools.version.cache_clear()

    return keep


def test_a_unit_passes_its_class_and_declines_the_rest(capfd):
    assert main(["run", "--target", "rtl:unit-16", "--level", "smoke", "--class", "unit-16"]) == 0
    assert main(["run", "--target", "rtl:unit-16", "--level", "smoke", "--class", "unit-8"]) != 0
    assert "it offers only the classes unit-16" in " ".join(capfd.readouterr().out.split())


@pytest.mark.parametrize(
    "command", [["run", "--target", "rtl:unit-nvfp4", "--suite", "1.0"], ["verilog", "fp8"]]
)
def test_a_class_with_no_unit_is_named(capfd, command):
    assert main(command) == 2
    assert "choose from unit-16, unit-8, unit-mx" in capfd.readouterr().err


@pytest.mark.parametrize(("present", "package"), [((), "verilator"), (("verilator",), "g++")])
def test_a_missing_tool_is_named(capfd, only_tools, present, package):
    only_tools(*present)
    assert main(["run", "--target", "rtl"]) == 2
    assert f"apt-get install {package}" in capfd.readouterr().err


def test_a_cache_that_cannot_be_made_is_named(capfd, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(tools.InputError, match="Set XDG_CACHE_HOME"):
        tools.cached("name", lambda folder: folder)


def test_the_testbench_answers_an_exported_bundle(capfd, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "bundle", "--form", "memh", "--class", "unit-16", "--suite", "1.0"]) == 0
    assert main(["verilog", "unit-16", "--out", "unit.v"]) == 0
    quickly = "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0", "--output-split", "0"
    options = "--binary", "-Wno-lint", "--timescale", "1ns/1ns", "-Ibundle", '-GCLASS="unit-16"'
    tools.run("verilator", *options, *quickly, TESTBENCH, "unit.v")
    subprocess.run([tmp_path / "obj_dir/Vtestbench"], cwd="bundle", check=True)
    assert main(["check", "bundle", "bundle/results.memh"]) == 0
    assert "Verdict: conformant" in capfd.readouterr().out
