"""The classes of functions and of rows, through every way in."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from stdmm import ops
from stdmm.core.formats import BINARY32
from stdmm.core.functions import FUNCTIONS
from stdmm.core.rows import ROWS
from stdmm_conformance.files.harness import HARNESS
from stdmm_conformance.generators.hard.soaking import hard_question
from stdmm_conformance.operations.hostile import STYLES, draw
from stdmm_conformance.operations.question import Kind
from stdmm_conformance.operations.registry import OPERATIONS
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.running.offline.bundle import read_bundle
from stdmm_conformance.running.runner import run_cases
from stdmm_conformance.suite.classes import classes_of
from stdmm_conformance.targets.base import FunctionTarget
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.kinds import open_in_process
from stdmm_conformance.targets.protocol.questions import read_questions
from stdmm_conformance.targets.protocol.replies import result_line
from stdmm_conformance.targets.reference import REFERENCE

STORED = Path(__file__).parents[1] / "stored"
SOME = "--case", "functions/fma/ties/binary32", "--case", "rows/layer_norm/3x7/binary32"


def test_each_operation_has_a_record_whose_number_never_changes():
    numbers = {name: x.number for name, x in OPERATIONS.items() if x.family}
    assert numbers.keys() == {*FUNCTIONS, *ROWS}
    header = (STORED / "bundle-2-memh" / "bundle.svh").read_text()
    stored = {x.lower(): int(n) for x, n in re.findall(r"OPERATION_(\w+) = (\d+);", header)}
    assert numbers.items() <= stored.items()


def test_the_annex_shows_a_right_answer():
    text = (Path(__file__).parents[3] / "spec" / "annex-vectors.md").read_text("utf-8")
    [(tag, question)] = read_questions(
        re.search(r"^case 3.*?^end", text, re.M | re.S)[0].split("\n")
    )
    assert f"`{result_line(tag, REFERENCE.answer(question), question).strip()}`" in text


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The target of a module with this source."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        return f"py:{name}"

    return write


def test_a_module_answers_with_its_own_names_or_with_those_of_its_ops(module, by_id):
    cases = [by_id["functions/log/specials/bfloat16"], by_id["rows/sum/3x7/binary16"]]
    sources = {
        "only_functions": ("from stdmm.ops import log, sum", "passed"),
        "with_ops": ("from stdmm import matmul, ops", "passed"),
        "for_the_release": ("from math import log\nfrom stdmm import matmul", "unsupported"),
    }
    for name, (source, status) in sources.items():
        with open_in_process(module(name, source)) as target:
            assert [x.status for x in run_cases(target, cases)] == [status] * 2, name


def test_every_report_gives_the_worst_error_of_each_function(cli, monkeypatch, tmp_path):
    def sin(x):
        right = ops.sin(x)
        return np.where(abs(right) > 0.5, right.view(np.uint32) + 3, right.view(np.uint32)).view(
            "f4"
        )

    target = FunctionTarget({"sin": sin, "cos": ops.cos})
    monkeypatch.setattr("stdmm_conformance.cli.run.open_target", lambda *_: target)
    files = {form: tmp_path / f"report.{form}" for form in ("json", "html", "junit")}
    flags = [word for form, path in files.items() for word in (f"--{form}", path)]
    done = cli(
        "run", "--target", "fast", "--class", "functions-binary32", "--level", "smoke", *flags
    )
    assert re.search(r"functions-binary32 +sin +0 +2 +0 +3\s", done.out)
    assert re.search(r"<td>sin</td>.*?<td class=\"n\">3</td>", files["html"].read_text(), re.S)
    stated = {
        x.get("name"): x.get("value") for x in ElementTree.parse(files["junit"]).iter("property")
    }
    assert stated["worst ulps: functions-binary32 sin"] == "3"
    document = json.loads(files["json"].read_text())
    assert document["worst_ulps"] == {"functions-binary32": {"sin": 3, "cos": 0}}
    assert "worst errors" not in cli("verify", files["json"]).out
    document["worst_ulps"]["functions-binary32"]["sin"] = 1
    files["json"].write_text(json.dumps(document))
    assert "The worst errors that it states are not" in cli("verify", files["json"]).out


def test_a_failure_of_a_row_is_shrunk_and_its_cause_is_named(cli, monkeypatch):
    def in_order(x):
        with np.errstate(all="ignore"):
            total = np.cumsum(np.pad(x, ((0, 0), (1, 0))), axis=1)[:, -1]
        return np.where(np.isnan(total), np.float32(np.nan), total)

    target = FunctionTarget({"sum": in_order})
    monkeypatch.setattr("stdmm_conformance.cli.run.open_target", lambda *_: target)
    done = cli("run", "--target", "fast", "--case", "rows/sum/*/binary32")
    shrunk, cause = done.out.split("Shrunk to:")[1].split("Likely cause:")
    assert shrunk.split("expected")[0].count("(0x") <= 4
    assert "summed in ascending order, in binary32" in cause


def test_a_capability_file_claims_a_class_and_a_single_function(cli, tmp_path):
    further = {"operation": "softmax", "operands": ["float32"], "results": ["bfloat16"]}
    claim = {"stdmm": "capabilities", "version": 1, "implementation": "Example"}
    path = tmp_path / "claim.json"
    path.write_text(json.dumps(claim | {"classes": ["rows-bfloat16"], "further": [further]}))
    done = cli("run", "--target", "fast", "--capabilities", path, "--json", tmp_path / "r.json")
    assert "covers rows-bfloat16, the further entry 1 (softmax)." in done.out
    assert cli("verify", tmp_path / "r.json").status == 0


def test_a_soak_keeps_to_its_class_and_resumes(cli, tmp_path):
    soak = "run", "--target", "reference", "--level", "soak", "--json", tmp_path / "s.json"
    cli(*soak, "--class", "rows-binary16", "--count", 6)
    assert "12 passed, 0 failed" in cli(*soak, "--class", "rows-binary16", "--count", 12).out
    groups = json.loads((tmp_path / "s.json").read_text())["groups"]
    assert {x["group"][0] for x in groups} == {"rows-binary16"}


def test_every_draw_is_a_valid_request_of_its_kind(shipped):
    outlines = [x for x in shipped.outlines if x.record.family]
    for number, outline in enumerate(outlines):
        kind, stream = Kind.of(outline), Stream(str(number))
        drawn = draw(stream, kind, (2, 1, 5), STYLES[number % len(STYLES)])
        for question in (drawn, (hard_question(stream, kind) or [drawn])[0]):
            assert Kind.of(question).formats == kind.formats
            assert classes_of(question) == classes_of(outline)
            REFERENCE.answer(question.restricted(slice(0, 1), slice(0, 2)))


def test_the_c_harness_hands_functions_to_a_device_that_accepts_them(
    cli, compile_c, by_id, tmp_path
):
    # IEEE 754 requires the right result of these two. Each also has a case from bfloat16.
    chosen = "--case", "functions/fma/*/binary32", "--case", "functions/divide/*/binary32"
    assert cli("export", tmp_path / "b", *chosen).status == 0
    harness = tmp_path / "b" / "harness"
    program = compile_c(harness / "harness.c", harness / "examples" / "functions.c", "-lm")
    with (tmp_path / "b" / "cases.txt").open() as cases, (tmp_path / "r.txt").open("w") as results:
        subprocess.run([program], stdin=cases, stdout=results, check=True)
    asked = [case.question for case in read_bundle(tmp_path / "b", None).cases]
    own = sum(set(question.operands) == {"binary32"} for question in asked)
    assert 0 < own < len(asked)
    checked = cli("check", tmp_path / "b", tmp_path / "r.txt")
    assert f"{own} passed, 0 failed, {len(asked) - own} unsupported" in checked.out
    released = compile_c(HARNESS / "c" / "harness.c", STORED / "harness-1" / "device.c")
    with open_target(f"exec:{released}") as target:
        cases = [case for case in by_id.values() if case.question.record.family]
        assert {outcome.status for outcome in run_cases(target, cases)} == {"unsupported"}


def answers_from_images(folder):
    """What a testbench would write, reading every word by its name in the header."""
    header = (folder / "bundle.svh").read_text()
    at = {name.lower(): int(n) for name, n in re.findall(r"STDMM_(\w+) = (\d+);", header)}
    records, data = (
        np.array([int(x, 16) for x in re.sub("//.*", "", (folder / name).read_text()).split()])
        for name in ("cases.memh", "data.memh")
    )
    lines = [f"{at['version']} {re.search('h([0-9a-f]{16})', header)[1]}"]
    for number, record in enumerate(records.reshape(-1, at["record"])):
        given = {}
        for name in ("x", "y", "z", "weight", "bias", "eps"):
            format, rows, columns, address = record[at[f"in_{name}"] :][:4]
            if format == at["format_binary32"]:
                codes = data[address : address + rows * columns].astype(np.uint32)
                given[name] = codes.view(np.float32).reshape(rows, columns)
        name = next(x for x in ops.__all__ if at[f"operation_{x}"] == record[at["operation"]])
        codes = getattr(ops, name)(**given).view(np.uint32).ravel()
        lines.append(f"{number:x} 1 {codes.size:x} " + " ".join(f"{code:x}" for code in codes))
    return "\n".join(lines) + "\n"


def test_memory_images_carry_them_by_name(cli, tmp_path):
    assert cli("export", tmp_path / "b", *SOME, "--form", "memh").status == 0
    (tmp_path / "r.memh").write_text(answers_from_images(tmp_path / "b"))
    assert "2 passed, 0 failed" in cli("check", tmp_path / "b", tmp_path / "r.memh").out


def test_stored_memory_images_of_version_2_are_checked(cli):
    folder = STORED / "bundle-2-memh"
    assert answers_from_images(folder) == (folder / "results.memh").read_text()
    checked = cli(
        "check", folder, folder / "results.memh", "--suite", STORED / "functions-and-rows"
    )
    assert "2 passed, 0 failed, 0 unsupported" in checked.out


def test_safetensors_carry_them(cli, tmp_path):
    assert cli("export", tmp_path / "b", *SOME, "--form", "safetensors").status == 0
    tensors, results = load_file(tmp_path / "b" / "cases.safetensors"), {}
    for case in json.loads((tmp_path / "b" / "cases.json").read_text())["cases"]:
        assert case["attributes"] == {"out_format": BINARY32.name}
        given = {name: tensors[f"{case['id']}:{name}"].view("f4") for name in case["inputs"]}
        results[f"{case['id']}:d"] = getattr(ops, case["operation"])(**given)
    save_file(results, tmp_path / "r.safetensors")
    assert "2 passed, 0 failed" in cli("check", tmp_path / "b", tmp_path / "r.safetensors").out


@pytest.mark.parametrize(
    ("library", "lacking"),
    [("numpy", {"fma", "erf", "gelu"}), ("torch", set()), ("jax", {"fma", "rms_norm"})],
)
def test_a_library_answers_with_the_function_that_is_asked(shipped, library, lacking):
    """A wrong function, axis or order of operands would be far off."""
    pytest.importorskip(library)
    chosen = re.compile(r"(functions/\w+/ordinary/binary32|rows/\w+/3x7/binary16)")
    cases = list(shipped.cases(named=chosen.fullmatch))
    assert len(cases) == len(FUNCTIONS) + len(ROWS)
    with open_in_process(library) as target:
        outcomes = list(run_cases(target, cases))
    assert {x.case.question.operation for x in outcomes if x.answer is None} == lacking
    for outcome in (x for x in outcomes if x.answer is not None):
        dtype = outcome.case.question.inputs["x"].typed().dtype
        got, right = (x["d"].view(dtype) for x in (outcome.answer, outcome.case.expected))
        tolerance = 1e-4 if dtype == np.float32 else 2e-2
        np.testing.assert_allclose(got, right, tolerance, tolerance / 10, err_msg=outcome.case.id)
