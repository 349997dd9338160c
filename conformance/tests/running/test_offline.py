"""`stdmm export` and `stdmm check`, on a small stored suite."""

import json
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from stdmm import InputError
from stdmm_conformance.files.tensors import write_tensors
from stdmm_conformance.running.offline import bundle, flat, returned
from stdmm_conformance.suite.versions import load_suite

STORED = Path(__file__).parents[1] / "stored" / "bundle-1"
SUITE = STORED / "suite"
CASES = list(load_suite(SUITE).cases())
FIRST = CASES[0].id


def stored_results(form):
    return STORED / form / bundle.FORMS[form].RESULTS


@pytest.fixture
def check(cli, tmp_path):
    """check(form, text or path, ...) judges those results against the stored bundle."""

    def run(form, *contents, options=()):
        paths = [tmp_path / f"results-{i}" for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(
                content.read_bytes() if isinstance(content, Path) else content.encode()
            )
        return cli("check", STORED / form, *paths, "--suite", SUITE, *options)

    return run


@pytest.mark.parametrize("form", bundle.FORMS)
def test_stored_results_open(check, form):
    ended = check(form, stored_results(form))
    assert ended.status == 0
    assert f"{len(CASES)} passed, 0 failed" in ended.out
    assert "device: Example" in ended.out


@pytest.mark.parametrize("form", bundle.FORMS)
def test_export_still_writes_the_stored_bundle(cli, tmp_path, form):
    assert cli("export", tmp_path / "b", "--form", form, "--suite", SUITE).status == 0
    for stored in set((STORED / form).iterdir()) - {stored_results(form)}:
        assert (tmp_path / "b" / stored.name).read_bytes() == stored.read_bytes()
    for name in ("README.txt", "harness/device.c", "harness/standard/answer.c"):
        assert (tmp_path / "b" / name).is_file()


def test_no_answer_is_exported():
    answer = f"{CASES[-1].expected['d'][0, 0]:08x}"
    assert answer in stored_results("memh").read_text()
    for path in [*STORED.glob("hex/[ci]*"), *STORED.glob("memh/[bcdi]*")]:
        assert answer not in path.read_text()


def test_memory_images_hold_the_inputs_where_the_header_says():
    header = (STORED / "memh" / "bundle.svh").read_text()
    at = {name.lower(): int(n) for name, n in re.findall(r"STDMM_(\w+) = (\d+);", header)}
    records, data = (
        [int(x, 16) for x in re.sub("//.*", "", (STORED / "memh" / name).read_text()).split()]
        for name in ("cases.memh", "data.memh")
    )
    assert (len(records), len(data)) == (at["cases"] * at["record"], at["data_words"])
    for n, case in enumerate(CASES):
        record, question = records[n * at["record"] :], case.question
        assert record[at["operation"]] == at[f"operation_{question.operation}"]
        assert record[at["a_block"]] == (32 if "a_scaled" in question.attributes else 0)
        assert record[at["result_words"]] == sum(x.size for x in case.expected.values())
        for name, tensor in question.inputs.items():
            format, rows, columns, address = record[at[f"in_{name}"] :][:4]
            assert (format, rows, columns) == (
                at[f"format_{tensor.format.name}"],
                *tensor.codes.shape,
            )
            assert data[address : address + rows * columns] == tensor.codes.ravel().tolist()


def test_the_safetensors_library_reads_the_inputs():
    arrays = load_file(STORED / "safetensors" / "cases.safetensors")
    wanted = {f"{x.id}:{name}": t.codes for x in CASES for name, t in x.question.inputs.items()}
    np.testing.assert_equal(arrays, wanted)


def test_export_selects_and_records(cli, shipped, tmp_path):
    assert cli("export", tmp_path / "b", "--class", "unit-16", "--level", "smoke").status == 0
    index = json.loads((tmp_path / "b" / "index.json").read_text())
    assert index["digest"] == shipped.digest
    assert (index["selection"]["level"], index["selection"]["classes"]) == ("smoke", ["unit-16"])
    text = (tmp_path / "b" / "cases.txt").read_text()
    assert re.findall(r"^case (\S+)", text, re.MULTILINE) == index["cases"]
    assert "profile exact" not in text


def test_export_overwrites_nothing_and_leaves_nothing_half_done(cli, tmp_path, monkeypatch):
    (tmp_path / "results.txt").write_text("precious")
    for arguments in ([], ["--level", "soak"], ["--form", "csv"]):
        assert cli("export", tmp_path / ("new" if arguments else ""), *arguments).status == 2

    def fill_the_disk(folder, *_):
        (folder / "cases.txt").write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(flat, "write", fill_the_disk)
    assert "No space left" in cli("export", tmp_path / "new", "--suite", SUITE).err
    assert [path.name for path in tmp_path.iterdir()] == ["results.txt"]


def split(form):
    """The head of the stored results, and a line for each case."""
    lines = stored_results(form).read_text().splitlines(keepends=True)
    return "".join(lines[: -len(CASES)]), lines[-len(CASES) :]


@pytest.mark.parametrize("form", ["hex", "memh"])
def test_missing_repeated_unknown_and_wrong_results(check, form):
    head, lines = split(form)
    unknown = "result no/such 0\n" if form == "hex" else "63 1 1 0\n"
    start = lines[-1].rsplit(" ", 1)[0]
    for given, status, words in [
        ([], 2, "no result for"),
        (lines[1:], 2, f"from {FIRST} on"),
        ([*lines, lines[0]], 2, f"{FIRST} is repeated"),
        ([*lines, unknown], 2, "not for a case of the bundle"),
        ([*lines[:-1], start], 2, "ends inside a result"),
        ([*lines[:-1], f"{start} 1\n"], 1, " 1 failed"),
        ([*lines[:-1], f"{start} xxxxxxxx\n"], 1, "malformed"),
        ([*lines[:-1], f"{start} 100000000\n"], 1, "malformed"),
        (lines[::-1], 0, " 0 failed"),
    ]:
        ended = check(form, head + "".join(given))
        assert (ended.status, words in ended.out) == (status, True), given
    assert check(form, head + lines[0], head + "".join(lines[1:])).status == 0


@pytest.mark.parametrize("form", ["hex", "memh"])
def test_results_as_people_save_them(check, form):
    text = stored_results(form).read_text()
    prefixed = re.sub(r" ([0-9a-f]{8})\b", r" 0x\1", text)
    for saved in ("\ufeff" + text.replace("\n", " \r\n\r\n"), text.upper(), prefixed, text.strip()):
        assert f"{len(CASES)} passed" in check(form, saved).out
    assert check(form, f"\x1b[1;32m{text}\x1b[0m").status == 0


def test_joined_flat_files_and_verilog_comments(check):
    head, lines = split("hex")
    assert check("hex", "".join(head + line for line in lines)).status == 0
    head, lines = split("memh")
    assert check("memh", f"@0 {head} /* one\ntwo */ @2 0_{''.join(lines)}").status == 0


@pytest.mark.parametrize(
    ("form", "text", "message"),
    [
        ("hex", "# log\n", "holds no results"),
        ("memh", "\n", "is empty"),
        ("hex", "stdmm 2\n", "upgrade stdmm"),
        ("hex", "stdmm 1\n\nSegmentation fault\n", "line 3"),
        ("memh", "3 0", "upgrade stdmm"),
        ("memh", "1 abc", "STDMM_STAMP"),
        ("memh", "{head} @9", "skips words"),
        ("memh", "{head} 0 0 0 1", "status"),
        ("safetensors", "stdmm 1\n", "not safetensors"),
    ],
)
def test_an_unreadable_file_is_one_clear_line(check, form, text, message):
    ended = check(form, text.format(head=split("memh")[0]))
    assert (ended.status, ended.err.count("\n")) == (2, 1)
    assert message in ended.err


def test_safetensors_results(check, tmp_path):
    right, path = load_file(stored_results("safetensors")), tmp_path / "made.safetensors"
    name = f"{FIRST}:d"
    rest = {key: array for key, array in right.items() if key != name}
    for arrays, metadata, status, words in [
        (right | {name: right[name].view(np.float32)}, {"format": "pt"}, 0, " 0 failed"),
        (right | {name: right[name] ^ 1}, {}, 1, " 1 failed"),
        (right | {name: right[name].astype(np.float64)}, {}, 1, "malformed"),
        (right | {name: right[name].ravel()}, {}, 1, "malformed"),
        (rest | {f"{FIRST}:e": right[name]}, {}, 1, "malformed"),
        (rest, {}, 2, "no result for"),
        (rest, {f"unsupported {FIRST}": "later"}, 0, " 1 unsupported"),
        (right, {f"error {FIRST}": "hot"}, 2, "is repeated"),
        (right | {"other": right[name]}, {}, 2, "not for a case"),
    ]:
        write_tensors(path, arrays, metadata) if metadata else save_file(arrays, path)
        ended = check("safetensors", path)
        assert (ended.status, words in ended.out) == (status, True), words


def test_a_claim_at_check_time_takes_its_part_of_the_bundle(check):
    head, lines = split("hex")
    refused = f"{head}unsupported {FIRST} later\n{''.join(lines[1:])}"
    assert check("hex", refused, options=["--class", "unit-mx"]).status == 0
    assert check("hex", refused, options=["--class", "unit-16"]).status == 2


def test_an_index_has_to_fit_its_suite(cli, tmp_path):
    results = stored_results("hex")
    assert "digest" in cli("check", STORED / "hex", results).err
    index = json.loads((STORED / "hex" / "index.json").read_text())
    for change, message in (
        ({"cases": index["cases"][1:]}, "altered"),
        ({"version": 3}, "upgrade"),
    ):
        (tmp_path / "index.json").write_text(json.dumps(index | change))
        assert message in cli("check", tmp_path, results, "--suite", SUITE).err


@pytest.mark.parametrize("word", ["0000000000000000", "xxxxxxxxxxxxxxxx"])
@pytest.mark.parametrize("count", [1, 2, 40])
def test_the_unused_tail_of_a_dumped_memory_is_skipped(check, word, count):
    head, lines = split("memh")
    tail = "// 0x00000010\n" + f"{word}\n" * count
    done = check("memh", head + "".join(lines) + tail)
    assert (done.status, done.out) == (0, check("memh", head + "".join(lines)).out)
    assert f"skipped a tail of {count} unused words" in done.err
    assert check("memh", head + "".join(lines[:-1]) + tail).status == 2
    assert check("memh", head + tail + "".join(lines[1:])).status == 2


def test_a_report_never_replaces_the_results(cli, tmp_path):
    results = shutil.copy(stored_results("hex"), tmp_path)
    done = cli("check", STORED / "hex", results, "--suite", SUITE, "--json", results)
    assert "overwrite" in done.err


@pytest.mark.parametrize("form", bundle.FORMS)
def test_a_file_over_the_limit_is_refused_unread(cli, tmp_path, form):
    with (tmp_path / "huge").open("wb") as stream:
        stream.truncate(returned.MAX_BYTES + 1)
    assert "256 MiB" in cli("check", STORED / form, tmp_path / "huge", "--suite", SUITE).err


@pytest.mark.parametrize("name", [*bundle.FORMS, "index"])
def test_damaged_files_raise_only_input_errors(tmp_path, damaged, name):
    rng, seen, suite = random.Random(4), Counter(), SUITE
    form = "hex" if name == "index" else name
    opened, path = bundle.read_bundle(STORED / form, suite), tmp_path / "damaged"
    data = (STORED / form / "index.json" if name == "index" else stored_results(form)).read_bytes()
    for _ in range(400):
        path.write_bytes(damaged(data, rng))
        try:
            if name == "index":
                seen["read"] += bundle.read_bundle(path, suite).form == form
                continue
            for outcome in opened.read_results([path]).outcomes(opened.cases):
                assert "it raised" not in outcome.reason
                seen["read"] += 1
        except InputError:
            seen["refused"] += 1
    assert seen["read"] > 0 < seen["refused"]


def test_from_a_bundle_to_a_verified_claim(cli, shipped, compile_c, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    claim = {"implementation": "Example NPU", "classes": ["unit-16"]}
    Path("capabilities.json").write_text(
        json.dumps({"stdmm": "capabilities", "version": 1} | claim)
    )
    assert cli("export", "bundle", "--capabilities", "capabilities.json").status == 0
    device = compile_c("bundle/harness/harness.c", *Path("bundle/harness/standard").glob("*.c"))
    with open("bundle/cases.txt") as cases, open("results.txt", "w") as results:
        subprocess.run([device], stdin=cases, stdout=results, check=True)
    reports = "--json", "results.json", "--html", "report.html", "--junit", "junit.xml"
    assert cli("check", "bundle", "results.txt", *reports).status == 0
    assert "Example NPU" in Path("report.html").read_text()
    verified = cli("verify", "results.json")
    assert verified.status == 0
    assert "Verdict: conformant" in verified.out
