"""A toy operation and a later suite, added from one module, work with every command."""

import importlib
import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from stdmm import InputError
from stdmm_conformance.files import documents
from stdmm_conformance.files.harness import HARNESS
from stdmm_conformance.generators import families, suites
from stdmm_conformance.generators.build import convert, values
from stdmm_conformance.operations import registry
from stdmm_conformance.operations.question import Question
from stdmm_conformance.running.offline import memh_layout, memh_version_1
from stdmm_conformance.suite import classes, shipped, versions
from stdmm_conformance.targets.base import FunctionTarget
from stdmm_conformance.targets.isolation import open_target

HERE = Path(__file__).parent
STORED = HERE.parent / "stored"
ONLY = "--class", "toy"
# 1 + 2 + 6 + 4 and 5 + 6 - 14 + 8, and their negatives.
ANSWERS = {"toy/keep": [0x41500000, 0x40A00000], "toy/flip": [0xC1500000, 0xC0A00000]}


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """The toy's module, once suite 9.0 has been generated with it and published."""
    data, modules = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("families")
    shutil.copytree(versions.DATA, data, dirs_exist_ok=True)
    shutil.copy(HERE / "toy.py", modules)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(families, "__path__", [*families.__path__, str(modules)])
        patch.setattr(versions, "DATA", data)
        patch.setitem(suites.EDITIONS, "9.0", suites.Edition("9.0"))
        module = importlib.import_module(f"{families.__name__}.toy")
        held = classes.ConformanceClass("9.0", lambda x: x.operation in ("weigh", "convert"))
        patch.setitem(classes.CLASSES, "wide", held)
        patch.setitem(classes.CLASSES, "toy", held._replace(holds=lambda x: x.operation == "weigh"))
        registry.register(module.OPERATION)
        for path, text in suites.suite_files({"toy": suites.family_text("toy")}).items():
            if path.parent.name == "9.0":
                shipped.write(path, text)
        yield module
    del registry.OPERATIONS["weigh"]


def test_the_later_suite_shares_the_earlier_files_and_meets_the_schema(toy):
    assert {path.name for path in (versions.DATA / "9.0").iterdir()} == {
        "toy.json.gz",
        "manifest.json",
    }
    latest, first = versions.load_suite(), versions.load_suite(Path("1.0"))
    assert latest.stored[: len(first.stored)] == first.stored
    assert first.digest == suites.EDITIONS["1.0"].digest != latest.digest
    stored = documents.loads(shipped.read(latest.files["toy.json"]), "vectors", "toy")
    found = {
        x["id"]: [int(word, 16) for word in x["expected"]["d"].split()] for x in stored["cases"]
    }
    assert found == ANSWERS
    stored["cases"][0]["attributes"]["sign"] = "both"
    with pytest.raises(InputError, match="'both' is not one of"):
        documents.validate(stored, "vectors", "it")


def test_it_is_run_verified_and_soaked(toy, cli, tmp_path):
    done = cli("run", "--target", "reference", *ONLY, "--json", tmp_path / "r.json")
    assert "Verdict: conformant. All 2 cases" in done.out
    assert cli("verify", tmp_path / "r.json").status == 0
    assert (
        "12 passed" in cli("run", "--target", "fast", *ONLY, "--level", "soak", "--count", 12).out
    )
    assert "it has no weigh" in cli("run", "--target", "numpy", *ONLY).out


def test_a_failure_shrinks_to_one_term(toy, cli, monkeypatch):
    unsigned = FunctionTarget({"weigh": lambda x, w, **options: toy.weigh(abs(x), w, **options)})
    monkeypatch.setattr("stdmm_conformance.cli.run.open_target", lambda *_: unsigned)
    done = cli("run", "--target", "reference", *ONLY)
    shrunk = " ".join(done.out.split("Shrunk to:")[1].split())
    assert done.status == 1
    assert shrunk.startswith("x (int8) -7 (0xf9) weight (binary32) 2 (0x40000000) expected -14 ")


def test_a_c_program_reads_it_by_name(toy, cli, compile_c, tmp_path):
    assert cli("export", tmp_path / "b", *ONLY).status == 0
    harness = tmp_path / "b" / "harness"
    device = compile_c("-I", harness, harness / "harness.c", HERE / "toy_device.c")
    with (tmp_path / "b" / "cases.txt").open() as cases, (tmp_path / "r.txt").open("w") as results:
        subprocess.run([device], stdin=cases, stdout=results, check=True)
    assert "Verdict: conformant" in cli("check", tmp_path / "b", tmp_path / "r.txt").out


def test_a_program_for_the_released_header_passes_and_is_never_misled(toy, cli, compile_c):
    device = compile_c(HARNESS / "c" / "harness.c", STORED / "harness-1" / "device.c")
    widening = convert(values([1.5, -2], "bfloat16"), "binary32")
    further = [
        Question("weigh", {"out_format": "binary32"}, {"x": values(1), "weight": values(2)}),
        replace(widening, attributes={**widening.attributes, "sign": "flip"}),
        replace(widening, inputs={**widening.inputs, "weight": values(2)}),
    ]
    with open_target(f"exec:{device}") as target:
        assert target.answer(widening)["d"].tolist() == [[0x3FC00000, 0xC0000000]]
        for question, name in zip(further, ("weight?", "sign", "weight"), strict=True):
            with pytest.raises(NotImplementedError, match=f"does not know {name}$"):
                target.answer(question)


def names_in(header):
    return {name.lower(): int(n) for name, n in re.findall(r"STDMM_(\w+) = (\d+);", header)}


def test_a_testbench_reads_it_by_name_and_no_released_number_moves(toy, cli, tmp_path):
    assert cli("export", tmp_path / "b", *ONLY, "--form", "memh").status == 0
    header = (tmp_path / "b" / "bundle.svh").read_text()
    at, released = names_in(header), names_in((STORED / "bundle-1/memh/bundle.svh").read_text())
    moved = {name for name in released if at[name] != released[name]}
    assert (at["version"], moved) == (2, {"version", "cases", "record", "data_words"})
    records, data = (
        [int(x, 16) for x in re.sub("//.*", "", (tmp_path / "b" / name).read_text()).split()]
        for name in ("cases.memh", "data.memh")
    )
    lines = [f"2 {re.search('h([0-9a-f]{16})', header)[1]}"]
    for number in range(at["cases"]):
        record = records[number * at["record"] :]
        assert record[at["operation"]] == at["operation_weigh"] == 200
        x, weight = (
            np.array(data[address : address + rows * columns]).reshape(rows, columns)
            for _, rows, columns, address in (record[at[f"in_{x}"] :][:4] for x in ("x", "weight"))
        )
        d = x.astype(np.int8) @ weight.astype(np.uint32).view(np.float32)[0]
        d = -d if record[at["attribute_sign"]] == at["sign_flip"] else d
        lines.append(f"{number} 1 2 " + " ".join(f"{code:x}" for code in d.view(np.uint32)))
    (tmp_path / "r.memh").write_text("\n".join(lines))
    assert "Verdict: conformant" in cli("check", tmp_path / "b", tmp_path / "r.memh").out


def test_memory_images_drop_nothing(toy):
    widening = convert(values(1, "bfloat16"), "binary32")
    signed, coloured = (
        replace(widening, attributes={**widening.attributes, name: "flip"})
        for name in ("sign", "colour")
    )
    layout = memh_layout.layout_for([widening, signed])
    assert [layout.record(x, {"x": 1})[0] for x in (widening, signed)] == [2, 0x102]
    with pytest.raises(InputError, match="no word for colour"):
        layout.record(coloured, {"x": 1})
    with pytest.raises(NotImplementedError, match="convert takes no colour"):
        coloured.call()


def test_it_is_exported_as_safetensors(toy, cli, tmp_path):
    assert cli("export", tmp_path / "b", *ONLY, "--form", "safetensors").status == 0
    assert "toy/flip:weight" in load_file(tmp_path / "b" / "cases.safetensors")
    results = {f"{id}:d": np.array(codes, np.uint32)[:, None] for id, codes in ANSWERS.items()}
    save_file(results, tmp_path / "r.safetensors")
    assert "Verdict: conformant" in cli("check", tmp_path / "b", tmp_path / "r.safetensors").out


def test_what_was_made_on_an_earlier_suite_keeps_its_verdict(toy, cli, tmp_path):
    assert "statements agree" in cli("verify", STORED / "results-1-suite-1.0.json").out
    options = "--target", "fast", "--class", "unit-nvfp4", "--suite", "1.0"
    assert "Verdict: conformant" in cli("run", *options, "--json", tmp_path / "r.json").out
    assert cli("verify", tmp_path / "r.json").status == 0

    cli("export", tmp_path / "b", "--case", "field/tf32-cut", "--suite", "1.0")
    (tmp_path / "r.txt").write_text("stdmm 1\nresult field/tf32-cut 3f802000\n")
    checked = cli("check", tmp_path / "b", tmp_path / "r.txt")
    assert (checked.status, "suite: 1.0" in checked.out, "wide" in checked.out) == (0, True, False)

    soak = "run", "--target", "fast", "--level", "soak", "--json", tmp_path / "s.json"
    cli(*soak, "--count", 2, "--suite", "1.0")
    assert "4 passed" in cli(*soak, "--count", 4).out
    assert json.loads((tmp_path / "s.json").read_text())["suite"]["version"] == "1.0"
    assert cli("merge", tmp_path / "s.json").status == 0


def test_a_frozen_suite_is_not_regenerated_differently():
    assert suites.thawed(suites.suite_files({})) == []
    assert "1.0" in suites.thawed(suites.suite_files({"field": "{}"}))


def test_the_registry_refuses_unknown_and_repeated_names():
    with pytest.raises(InputError, match="'blend' is no operation: choose from matmul"):
        Question("blend", {}, {})
    for change in ({"name": "other"}, {"number": 99}):
        with pytest.raises(ValueError, match="name or the number of matmul"):
            registry.register(replace(registry.OPERATIONS["matmul"], **change))


def test_the_released_operations_keep_their_numbers():
    released = {x.number: name for name, x in registry.OPERATIONS.items() if x.since == "1.0"}
    assert released == dict(enumerate(memh_version_1.CHOICES["operation"], 1))
