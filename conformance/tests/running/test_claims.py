"""Capability files, reports and `stdmm verify`."""

import json
import random
from xml.etree import ElementTree

import pytest

import stdmm
from stdmm_conformance.files import text
from stdmm_conformance.running import claims

CLAIM = {
    "stdmm": "capabilities",
    "version": 1,
    "implementation": "Unit <b>&</b> [red]",
    "classes": ["unit-16"],
}


@pytest.fixture
def submit(cli, published, tmp_path):
    """Run a target under a capability file, and return the result and the results' path."""

    def run(target, *options, **claimed):
        (tmp_path / "claim.json").write_text(json.dumps(CLAIM | claimed))
        files = "--capabilities", tmp_path / "claim.json", "--json", tmp_path / "r.json"
        return cli("run", "--target", target, *files, *options, *published), tmp_path / "r.json"

    return run


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_each_report_spells_out_a_further_claim(submit, tmp_path):
    entry = {"operation": "convert", "operands": ["float32"], "results": ["tf32"], "options": []}
    page, junit = tmp_path / "r.html", tmp_path / "r.xml"
    result, _ = submit("reference", "--html", page, "--junit", junit, classes=[], further=[entry])
    for report in (result.out, page.read_text(), junit.read_text()):
        assert "convert; operands binary32; results tf32; options none" in report


def test_a_claim_selects_its_cases_and_verifies(cli, published, submit):
    further = [{"operation": "convert", "operands": ["binary32"], "results": ["tf32"]}]
    result, path = submit("reference", further=further)
    ids = [entry["id"] for entry in json.loads(path.read_text())["results"]]
    assert result.status == 0
    assert [id for id in ids if not id.endswith("/blocked")] == ["field/tf32-cut"]
    assert CLAIM["implementation"] in result.out
    assert "unit-16, 1 further claim\n" in result.out
    assert "Of the failures" not in result.out
    verified = cli("verify", path, *published)
    assert (verified.status, "Verdict: conformant" in verified.out) == (0, True)


def test_only_a_capability_file_is_limited_to_1_mib_and_before_it_is_parsed(submit, tmp_path):
    _, results = submit("reference")
    results.write_text(results.read_text() + " " * claims.MAX_BYTES)
    assert claims.read_claim(capabilities=results).selection.classes == ("unit-16",)
    (tmp_path / "claim.json").write_text(json.dumps(CLAIM) + "}" * claims.MAX_BYTES)
    with pytest.raises(stdmm.InputError, match="over the limit of 1 MiB"):
        claims.read_claim(capabilities=tmp_path / "claim.json")


def test_results_may_be_larger_than_other_files(cli, published, submit):
    _, results = submit("reference")
    results.write_text(results.read_text() + " " * text.MAX_BYTES)
    assert cli("verify", results, *published).status == 0
    assert claims.read_claim(capabilities=results).selection.classes == ("unit-16",)


def test_a_further_claim_that_nothing_tests_is_refused(submit):
    further = [{"operation": "convert", "operands": ["fp8"], "results": ["tf32"]}]
    result, _ = submit("reference", further=further)
    assert (result.status, "no case tests the further entry" in result.err) == (2, True)


@pytest.mark.usefixtures("undiagnosed")
def test_a_submission_carries_its_model_whole(cli, published, submit, tmp_path):
    (tmp_path / "ours.toml").write_text(stdmm.load_model("h100").to_toml())
    result, path = submit("model:h100", model="ours.toml")
    (tmp_path / "ours.toml").unlink()
    verified = cli("verify", path, *published)
    assert (result.status, verified.status) == (0, 0)
    assert "Verdict: disclosed" in verified.out
    assert "fit the model nvidia-hopper. That covers unit-16." in verified.out


@pytest.mark.usefixtures("undiagnosed")
def test_an_altered_model_cannot_pass_for_the_catalogues(cli, published, submit, tmp_path):
    text = stdmm.load_model("h100").to_toml().replace("alignment_bits = 25", "alignment_bits = 12")
    (tmp_path / "ours.toml").write_text(text)
    _, path = submit(f"model:{tmp_path / 'ours.toml'}", model="ours.toml")
    assert "nvidia-hopper (the claimant's own, not the" in cli("verify", path, *published).out


def test_no_report_overwrites_the_claim(cli, tmp_path):
    path = tmp_path / "claim.json"
    path.write_text(json.dumps(CLAIM))
    done = cli("run", "--target", "reference", "--capabilities", path, "--json", path)
    assert (done.status, json.loads(path.read_text())) == (2, CLAIM)
    assert "would overwrite" in done.err


@pytest.mark.parametrize(
    "forgery",
    [
        lambda d: d["results"][0]["outputs"].update(d="3f800001"),
        lambda d: d["results"][0]["outputs"].update(d="zz"),
        lambda d: d["results"][0].pop("outputs"),
        lambda d: d["results"].pop(),
        lambda d: d["results"].append(d["results"][0]),
        lambda d: d["results"].append(d["results"][0] | {"id": "made/up"}),
        lambda d: d["selection"]["classes"].append("unit-8"),
        lambda d: d["classes"].update({"library-exact": "conformant"}),
        lambda d: d["totals"].update(passed=10**6),
        lambda d: d.update(standard="2.0"),
    ],
)
@pytest.mark.usefixtures("undiagnosed")
def test_a_forged_submission_is_not_borne_out(cli, published, submit, forgery):
    _, path = submit("reference")
    edit(path, forgery)
    verified = cli("verify", path, *published)
    assert (verified.status, "not borne out" in verified.out) == (1, True)


@pytest.mark.usefixtures("undiagnosed")
def test_a_failing_submission_cannot_be_relabelled(cli, published, submit):
    _, path = submit("numpy")
    edit(path, lambda d: d.update(verdict="conformant"))
    assert (
        "It says conformant, but its results are non-conformant"
        in cli("verify", path, *published).out
    )


def test_a_smoke_run_does_not_verify_as_a_claim(cli, published, submit):
    result, path = submit("reference", "--level", "smoke")
    assert (result.status, cli("verify", path, *published).status) == (0, 2)


def test_results_of_another_suite_name_the_fix(cli, submit):
    verified = cli("verify", submit("reference")[1])
    assert (verified.status, "--suite" in verified.err) == (2, True)


def test_a_targets_words_stay_text_in_every_report(submit, python_target, tmp_path):
    target = python_target("raise ValueError('<script>x</script> \\x1b[2J \\x00 [bold]')")
    page, junit = tmp_path / "r.html", tmp_path / "r.xml"
    result, _ = submit(target, "--html", page, "--junit", junit, "--fail-fast")
    assert result.status == 1
    assert "\x1b" not in result.out
    assert "[bold]" in result.out
    html = page.read_text()
    assert "&lt;script&gt;" in html
    assert not any(unwanted in html for unwanted in ("<script", "<b>&", "http", "src="))
    suite = ElementTree.parse(junit).find("testsuite")
    assert (suite.get("failures"), suite.get("errors")) == ("1", "1")
    assert "<script>" in suite.find("*/failure").get("message")


def test_the_page_shrinks_and_explains_each_kind_of_failure(cli, tmp_path):
    options = "--level", "smoke", "--class", "unit-16", "--html", tmp_path / "r.html"
    cli("run", "--target", "model:w7900", *options)
    html = (tmp_path / "r.html").read_text()
    for expected in (
        "Wrong values",
        "Wrong NaN bits",
        "shrunk here",
        "amd-rdna3",
        "BLK-CUT",
        "--case",
    ):
        assert expected in html


@pytest.mark.parametrize("name", ["claim.json", "r.json"])
@pytest.mark.usefixtures("undiagnosed")
def test_damaged_files_never_give_a_traceback(cli, published, submit, tmp_path, name):
    submit("reference")
    path, rng = tmp_path / name, random.Random(name)
    command = ["verify"] if name == "r.json" else ["run", "--target", "reference", "--capabilities"]
    whole, statuses = path.read_bytes(), set()
    for _ in range(60):
        start = rng.randrange(len(whole))
        junk = rng.choice([b"", b"0", b"null", b"[", b'"', b"\xff", b"-1", b"1e999", b"{}"])
        path.write_bytes(whole[:start] + junk + whole[start + rng.choice([0, 1, 5]) :])
        statuses.add(cli(*command, path, *published).status)
    assert 2 in statuses
    assert statuses <= {0, 1, 2}
