"""No command loses an input, a mode, a log or a verdict to one of its outputs."""

import json
import os
import py_compile
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stdmm
from stdmm_conformance.generators import __main__ as generators
from stdmm_conformance.identify import shipped
from stdmm_conformance.suite.versions import DATA

ONE_CASE = ["--level", "smoke", "--case", "examples/*"]
RUN = ["run", *ONE_CASE, "--target"]
FORMATS = ["--a-format", "bfloat16", "--b-format", "bfloat16"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sys, "path", list(sys.path))
    claim = {"stdmm": "capabilities", "version": 1, "implementation": "x", "classes": ["unit-16"]}
    texts = {
        "m.toml": stdmm.load_model("h100").to_toml(),
        "claim.json": json.dumps(claim | {"model": "m.toml"}),
        "own_module.py": "from own_helper import f\n",
        "own_helper.py": "from stdmm import matmul as f\n",
        "own_binding.py": "import ctypes\nf = ctypes.CDLL('./own_library.so').f\n",
        "own_library.so": "a compiled driver",
        "dev": "#!/bin/sh\ntouch started\n",
        "a.csv": "1,2\n3,4\n",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    py_compile.compile("own_module.py")
    Path("dev").chmod(0o755)
    np.savez("t.npz", d=np.ones((2, 2), np.float32))


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ([*RUN, "reference", "--capabilities", "claim.json", "--json"], "m.toml"),
        ([*RUN, "reference", "--disclosed", "~/m.toml", "--html"], "m.toml"),
        ([*RUN, "model:m.toml", "--junit"], "m.toml"),
        ([*RUN, "py:own_module:f", "--json"], "own_module.py"),
        ([*RUN, "py:own_module:f", "--json"], "own_helper.py"),
        ([*RUN, "py:own_binding:f", "--json"], "own_library.so"),
        ([*RUN, "py:own_library:f", "--json"], "own_library.so"),
        ([*RUN, "exec:./dev", "--json"], "dev"),
        ([*RUN, "exec:dev", "--json"], "dev"),
        ([*RUN, "exec:sh -c './dev --fast'", "--json"], "dev"),
        ([*RUN, "exec:./dev --table=a.csv", "--json"], "a.csv"),
        ([*RUN, "exec:python -m own_module", "--json"], "own_module.py"),
        (["matmul", "a.csv", "a.csv", *FORMATS, "-o"], "a.csv"),
        (["matmul", "t.npz:d", "t.npz", "-o"], "t.npz"),
        (["identify", "--target", "reference", "--model", "m.toml", "--toml"], "m.toml"),
        (["compare", "t.npz:d", "t.npz:d", "--tensor", "--json"], "t.npz"),
        (["mismatch", "--prompts", "a.csv", "--json"], "a.csv"),
        (["leak", "--target", "py:own_module:f", "--json"], "own_module.py"),
    ],
)
def test_no_output_replaces_an_input(cli, command, victim):
    before = Path(victim).read_bytes()
    done = cli(*command, victim)
    assert (done.status, done.out) == (2, "")
    assert "would overwrite" in done.err
    assert Path(victim).read_bytes() == before
    assert not Path("started").exists()


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_another_name_is_the_same_file(cli, link):
    link("a.csv", "b.csv")
    assert "would overwrite a.csv" in cli("matmul", "a.csv", "a.csv", *FORMATS, "-o", "b.csv").err


def test_no_report_goes_into_a_suite_or_a_bundle(cli, small_suite):
    assert cli("export", "bundle", *ONE_CASE).status == 0
    Path("results.txt").touch()
    os.link("bundle/cases.txt", "linked.txt")
    for command in (
        [*RUN, "reference", "--suite", small_suite, "--json", small_suite / "new.json"],
        [*RUN, "reference", "--json", DATA / "1.0" / "new.json"],
        ["export", small_suite / "new", "--suite", small_suite],
        ["check", "bundle", "results.txt", "--html", "bundle/harness/../new.html"],
        ["check", "bundle/index.json", "results.txt", "--json", "bundle/cases.txt"],
        ["check", "bundle", "results.txt", "--json", "linked.txt"],
    ):
        done = cli(*command)
        assert done.status == 2
        assert "is in the folder" in done.err


@pytest.mark.parametrize("output", ["no/folder.json", ".", "x" * 300, "/proc/r.json", "/dev/fd/99"])
def test_an_output_that_cannot_be_written_is_refused_before_the_run(cli, output):
    assert "cannot write" in cli(*RUN, "exec:./dev", "--json", output).err
    assert not Path("started").exists()


def test_a_replaced_file_keeps_its_mode(cli):
    Path("d.csv").touch(0o600)
    assert cli("matmul", "a.csv", "a.csv", *FORMATS, "-o", "d.csv").status == 0
    assert Path("d.csv").read_text() == "7.0,10.0\n15.0,22.0\n"
    assert stat.S_IMODE(Path("d.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize("mode", ["a", "r+"])
def test_standard_output_is_added_to(mode):
    Path("log").write_text("earlier\n")
    program = "import stdmm.files as f; print(1); f.write_atomically('/dev/stdout', '2'); print(3)"
    with open("log", mode) as log:
        log.seek(0, os.SEEK_END)
        subprocess.run([sys.executable, "-c", program], stdout=log, check=True)
    assert Path("log").read_text() == "earlier\n1\n23\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(("target", "status"), [("reference", 2), ("numpy", 1)])
def test_a_late_failure_spares_the_verdict_and_the_other_reports(cli, target, status):
    command = ["run", "--level", "smoke", "--case", "window/*", "--target", target]
    expected = cli(*command)
    done = cli(*command, "--json", "/dev/full", "--junit", "r.xml")
    assert (done.status, done.out) == (status, expected.out)
    assert "cannot write /dev/full" in done.err
    assert "<testsuite" in Path("r.xml").read_text()


@pytest.mark.parametrize(
    ("module", "work"), [(generators, "ProcessPoolExecutor"), (shipped, "_search")]
)
@pytest.mark.parametrize(
    ("arguments", "status", "said"), [([], 2, "cannot write"), (["-h"], 0, "usage")]
)
def test_a_module_that_stores_its_work_checks_first(
    monkeypatch, capsys, module, work, arguments, status, said
):
    Path("data/1.0/folder.json").mkdir(parents=True)
    monkeypatch.setattr(generators, "DATA", Path("data"))
    monkeypatch.setattr(shipped, "STORE", Path("data/1.0/folder.json"))
    monkeypatch.setattr(module, work, lambda *_: pytest.fail("it began its work"))
    monkeypatch.setattr(sys, "argv", ["module", *arguments])
    with pytest.raises(SystemExit) as stop:
        module.main()
    assert (stop.value.code, said in "".join(capsys.readouterr())) == (status, True)
