import json
import subprocess
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from stdmm_conformance.files import documents
from stdmm_conformance.files.markdown import table_lines
from stdmm_conformance.survey import accuracy, asking, manual, page, terminal, witness
from stdmm_conformance.survey.columns import forms
from stdmm_conformance.targets import isolation
from stdmm_conformance.targets.base import TargetError, TargetLostError

pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in matmul")
STORED = Path(__file__).parents[1] / "stored"
SMALL = ("--size", "small")
WIDENED = "return a.astype('f4') @ b.astype('f4')"


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(isolation, "_ISOLATED", ())
    monkeypatch.setattr(witness, "MAX_SECONDS", 0)  # test_properties.py checks the shrinking.


@pytest.fixture
def no_curves(monkeypatch):
    """Leave out the comparison with every device model, on the reference engine."""
    monkeypatch.setattr(accuracy, "curves", lambda *_: None)


def statuses(document):
    return {
        (column["format"], name): found["status"]
        for column in document["formats"]
        for name, found in column["properties"].items()
    }


def test_a_device_model_with_its_reports(cli, tmp_path):
    files = "--json", tmp_path / "s.json", "--html", tmp_path / "s.html"
    required = "--require", "repeatable", "--require", "Within-Bound"
    run = cli("survey", "--target", "model:h100", "--format", "e4m3", *SMALL, *files, *required)
    assert run.status == 1
    assert "repeatable holds.\nRequired: within-bound fails for e4m3." in run.out
    document = documents.load(tmp_path / "s.json", "survey")
    assert statuses(document) == statuses(documents.load(STORED / "survey-1.json", "survey"))
    (column,), html = document["formats"], (tmp_path / "s.html").read_text()
    error = column["error"]
    assert column["width"] == {"bits": 14, "at_least": False}
    assert error["nearest"]["models"] == ["nvidia-hopper"]
    assert error["exact"][-1] <= error["blocked"][-1] < error["target"][-1] / 100
    assert html.count("<polyline") == 4 + 4
    assert "conform" not in (run.out + html.partition("<body>")[2]).lower()


def test_the_stored_survey_still_renders_and_text_stays_text():
    document = documents.load(STORED / "survey-1.json", "survey")
    document["target"] = document["notes"][0] = document["environment"]["x"] = "<script>\x1b[2J"
    assert "<script>" not in page.page_text(document)
    assert "\x1b" not in "".join(terminal.lines(document, ["unbiased"]))


@pytest.mark.parametrize(
    ("guard", "options", "status", "said"),
    [
        ("", (), 0, "special-values holds."),
        ("if np.isnan(b).any(): raise NotImplementedError('no NaN')", (), 2, "could not be tested"),
        ("if np.isnan(b).any(): raise RuntimeError('boom')", (), 2, "boom"),
        ("if a.itemsize == 1: raise NotImplementedError", ("--format", "e2m1"), 2, "incomplete"),
        ("raise NotImplementedError('idle')", (), 2, "Nothing was surveyed: idle"),
        ("if len(a) == 48: raise KeyboardInterrupt", (), 2, "interrupted"),
    ],
)
@pytest.mark.usefixtures("no_curves")
def test_what_was_not_tested_does_not_pass(cli, python_target, guard, options, status, said):
    target, required = python_target(f"{guard}\n{WIDENED}"), ("--require", "special-values")
    run = cli("survey", "--target", target, "--format", "f32", *options, *SMALL, *required)
    assert (run.status, said in run.out) == (status, True)


def test_an_incomplete_survey_does_not_pass_with_nothing_required(cli):
    run = cli("survey", "--target", "numpy", "--format", "int4", "--format", "mxfp4", *SMALL)
    assert (run.status, "int4" in run.out, "Incomplete: mxfp4" in run.out) == (2, True, True)


def test_a_property_that_applies_nowhere_does_not_pass(cli):
    run = cli("survey", "--target", "numpy", "--format", "int8", *SMALL, "--require", "unbiased")
    assert (run.status, "applies to no format" in run.out) == (2, True)


@pytest.mark.usefixtures("no_curves")
def test_it_finds_the_formats_and_the_result_that_a_target_offers(cli, python_target):
    body = """
        if getattr(a, "dtype", None) != "f2" or options != {"out_format": "binary16"}:
            raise NotImplementedError
        return (a.astype("f8") @ b.astype("f8")).astype("f2")
    """
    run = cli("survey", "--target", python_target(body), *SMALL, "--json", "s.json")
    (column,) = json.loads(Path("s.json").read_text())["formats"]
    assert (run.status, column["format"], column["result"]) == (0, "binary16", "binary16")


@pytest.mark.parametrize("latency", [1e-4, 2e-2])
@pytest.mark.parametrize(("rate", "size"), [(1e5, "small"), (2e8, "medium"), (1e11, "large")])
def test_the_size_suits_the_targets_speed(monkeypatch, latency, rate, size):
    def seconds(call, **_):
        m, k, n = call.args[0].shape
        return [latency + m * k * n / rate]

    monkeypatch.setattr(asking.timeit, "repeat", seconds)
    assert asking.size_for(None, forms("binary32")[0], 10).name == size


def test_the_manuals_table_is_what_its_command_gives():
    lines = table_lines(manual.HEADINGS, manual.rows("model:nvidia-volta"))
    text = (Path(__file__).parents[3] / manual.PAGE).read_text(encoding="utf-8")
    assert [line in text for line in lines] == [True] * 3


def test_a_lost_target_is_not_asked_again():
    class Lost:
        calls = 0

        def answer(self, _):
            self.calls += 1
            raise TargetLostError("gone")

    source = asking.live(target := Lost())
    for _ in range(2):
        with pytest.raises(TargetError, match="gone"):
            source("", None)
    assert target.calls == 1


def test_offline_with_the_c_harness(cli, standard_c, tmp_path):
    bundle, results = tmp_path / "bundle", tmp_path / "results.txt"
    assert cli("survey", "--export", bundle, "--format", "int4", *SMALL).status == 0
    with (bundle / "cases.txt").open() as cases:
        text = subprocess.run([standard_c], stdin=cases, capture_output=True, text=True).stdout
    lines = text.splitlines(keepends=True)
    (line,) = (x for x in lines if "/exact-integers-0 " in x)
    wrong = line.rpartition(" ")[0] + " 00001234\n"
    for new, status, said in ((line, 0, "holds."), ("", 2, "is missing"), (wrong, 1, "4660")):
        results.write_text(text.replace(line, new))
        run = cli("survey", "--bundle", bundle, "--results", results, "--require", "exact-integers")
        assert (run.status, said in run.out) == (status, True)


def test_offline_and_live_agree_on_the_stored_bundle(cli, tmp_path):
    bundle, results = tmp_path / "bundle", tmp_path / "results.safetensors"
    cli("survey", "--export", bundle, "--format", "f32", "--form", "safetensors", *SMALL)
    codes = load_file(bundle / "cases.safetensors")
    ids = [name.removesuffix(":a") for name in codes if name.endswith(":a")]
    d = {f"{x}:d": codes[f"{x}:a"].view("f4") @ codes[f"{x}:b"].view("f4") for x in ids}
    save_file(d, results)
    stored = STORED / "survey-bundle-1.json"
    cli("survey", "--bundle", stored, "--results", results, "--json", tmp_path / "0")
    cli("survey", "--target", "numpy", "--format", "f32", *SMALL, "--json", tmp_path / "1")
    offline, live = (documents.load(tmp_path / name, "survey") for name in "01")
    assert statuses(offline) == statuses(live)
    assert offline["formats"][0]["error"] == live["formats"][0]["error"]
    (altered := tmp_path / "index.json").write_text(stored.read_text().replace("exact", "blocked"))
    assert "is altered" in cli("survey", "--bundle", altered, "--results", results).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "just one of"),
        ("--target numpy --require fast", "repeatable"),
        ("--target numpy --format fp8", "several formats"),
        ("--target numpy --format int8,e4m3", "mixes an integer"),
        ("--target numpy --format e8m0", "no operand"),
        ("--target numpy --out-format e4m3", "choose from binary64"),
        ("--target numpy --size huge", "medium"),
        ("--export x --require unbiased", "--require does not go with --export"),
        ("--bundle x", "add --results"),
    ],
)
def test_bad_requests_name_the_fix(cli, arguments, message):
    run = cli("survey", *arguments.split())
    assert (run.status, message in run.err) == (2, True)
