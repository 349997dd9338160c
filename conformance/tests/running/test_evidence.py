"""The one rule for evidence: no positive verdict without every needed answer, from one device."""

import json
import random
import shlex
import sys

import pytest

import stdmm
from stdmm_conformance.running.offline.bundle import read_bundle
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.targets.kinds import open_in_process
from stdmm_conformance.targets.protocol.replies import result_line

HEAD = {"stdmm": "capabilities", "version": 1, "implementation": "Example"}
TF32 = {"operation": "convert", "operands": ["binary32"], "results": ["tf32"]}
CLAIMS = {
    "conformant": ("reference", {"classes": ["unit-16", "library-exact"], "further": [TF32]}),
    "disclosed": ("model:h100", {"classes": ["unit-16"], "model": "h100"}),
}


def capabilities(folder, **claimed):
    (folder / "claim.json").write_text(json.dumps(HEAD | claimed))
    return "--capabilities", folder / "claim.json"


def is_positive(done):
    return any(f"Verdict: {name}" in done.out for name in CLAIMS)


def flipped(words, rng):
    """One bit of one code is changed."""
    codes = words.split()
    place = rng.randrange(len(codes))
    codes[place] = f"{int(codes[place], 16) ^ 1 << rng.randrange(8):x}"
    return " ".join(codes)


def misspellings(value):
    """The value with one of its names misspelt, for each name."""
    if isinstance(value, str):
        yield from (value[:-1], value + "x")
    for key in range(len(value)) if isinstance(value, list) else ():
        yield from ([*value[:key], x, *value[key + 1 :]] for x in misspellings(value[key]))
    for key in value if isinstance(value, dict) else ():
        yield from (value | {key: x} for x in misspellings(value[key]))


@pytest.mark.parametrize("verdict", CLAIMS)
@pytest.mark.usefixtures("undiagnosed")
def test_verify_needs_every_answer_and_every_name(cli, published, tmp_path, verdict):
    (target, claimed), path, rng = CLAIMS[verdict], tmp_path / "r.json", random.Random(1)
    done = cli(
        "run", "--target", target, *capabilities(tmp_path, **claimed), "--json", path, *published
    )
    assert f"Verdict: {verdict}" in done.out
    assert is_positive(cli("verify", path, *published))
    whole = json.loads(path.read_text())
    results, spoilt = whole["results"], []
    for place in rng.sample(range(len(results)), 4):
        entry, others = results[place], results[:place] + results[place + 1 :]
        changes = [
            [],
            [{"id": entry["id"], "status": "unsupported"}],
            [entry | {"id": others[0]["id"]}],
        ]
        if entry["outputs"]["d"]:
            changes.append([entry | {"outputs": {"d": flipped(entry["outputs"]["d"], rng)}}])
        spoilt += [whole | {"results": others + change} for change in changes]
    spoilt += [whole | {"selection": x} for x in misspellings(whole["selection"])]
    spoilt += [whole | {"problems": ["The run was interrupted."]}]
    spoilt += [{key: x for key, x in whole.items() if key != "aimed"}] * ("aimed" in whole)
    for document in spoilt:
        path.write_text(json.dumps(document))
        done = cli("verify", path, *published)
        assert (is_positive(done), done.status != 0) == (False, True)


@pytest.fixture
def answered(cli, published, tmp_path):
    """answered(target, *options) exports a bundle, and gives the target's line for each case."""

    def answer(target, *options):
        assert cli("export", tmp_path / "b", *options, *published).status == 0
        device, cases = open_in_process(target), read_bundle(tmp_path / "b", published[1]).cases
        return [result_line(x.id, device.answer(x.question), x.question) for x in cases]

    return answer


@pytest.fixture
def check(cli, published, tmp_path):
    """check((facts, lines), ...) judges one file for each pair."""

    def run(*parts, options=()):
        paths = [tmp_path / f"part-{number}.txt" for number in range(len(parts))]
        for path, (facts, lines) in zip(paths, parts, strict=True):
            path.write_text("".join(["stdmm 1\n", *(f"info {x}\n" for x in facts), *lines]))
        return cli("check", tmp_path / "b", *paths, *options, *published)

    return run


@pytest.mark.parametrize("verdict", CLAIMS)
@pytest.mark.usefixtures("undiagnosed")
def test_check_needs_every_answer_from_one_device(answered, check, tmp_path, verdict):
    (target, claimed), rng, ours = CLAIMS[verdict], random.Random(2), ["device A"]
    lines = answered(target, *capabilities(tmp_path, **claimed))
    assert f"Verdict: {verdict}" in check((ours, lines[:3]), (ours, lines[3:])).out
    for place in rng.sample(range(len(lines)), 4):
        line, others = lines[place], lines[:place] + lines[place + 1 :]
        _, id, words = f"{line} ".split(" ", 2)
        changes = [
            (ours, []),
            (ours, [f"unsupported {id.strip()} later\n"]),
            (["device B"], [line]),
            ([*ours, "software 2"], [line]),
            ([], [line]),
            (ours, ["ready\n", "info device B\n", line]),
            (ours, ["stdmm 1\n", "INFO Device B\n", line]),
        ]
        changes += [(ours, [f"result {id} {flipped(words, rng)}\n"])] if words.strip() else []
        for change in changes:
            done = check((ours, others), change)
            assert (is_positive(done), done.status != 0) == (False, True), change


def test_files_from_two_devices_are_refused_and_those_from_two_hosts_are_not(answered, check):
    lines = answered("reference", "--class", "unit-16")
    for facts in (["device A", "device B"], ["firmware 1", "firmware 2"]):
        done = check((["software 1", facts[0]], lines[:1]), (["software 1", facts[1]], lines[1:]))
        assert (done.status, done.out) == (2, "")
        assert f"part-1.txt names another {facts[0].split()[0]}" in done.err
    assert (
        check((["device A", "host 1"], lines[:1]), (["device  a", "host 2"], lines[1:])).status == 0
    )


@pytest.mark.parametrize("facts", [[], ["host 1"], ["software 1"], ["device"], ["device unnamed"]])
def test_several_files_need_a_name_for_their_device(answered, check, tmp_path, facts):
    lines = answered("reference", "--class", "unit-16")
    parts = (facts, lines[:1]), (facts, lines[1:])
    done = check(*parts)
    assert (done.status, "no 'info device' line" in done.out) == (2, True)
    assert is_positive(check(*parts, options=capabilities(tmp_path, classes=["unit-16"])))
    assert is_positive(check((facts, lines)))


def test_a_bundle_without_aimed_cases_discloses_nothing(answered, check):
    lines = answered("model:h100", "--class", "unit-16")
    done = check((["device A"], lines), options=["--disclosed", "h100"])
    assert (done.status, "give --disclosed to stdmm export" in done.out) == (2, True)


def test_a_live_target_that_changes_its_device_is_incomplete(cli, published, tmp_path):
    (tmp_path / "two.py").write_text(
        "import sys\n"
        "from stdmm_conformance.targets.protocol.serving import serve\n"
        "from stdmm_conformance.targets.reference import REFERENCE\n"
        "def lines():\n"
        "    for number, line in enumerate(sys.stdin):\n"
        "        print('info heat', number, '\\ninfo device', 'AB'[number > int(sys.argv[1])])\n"
        "        yield line\n"
        "serve(REFERENCE, lines(), sys.stdout)\n"
    )
    program = shlex.join([sys.executable, str(tmp_path / "two.py")])
    steady, changing = (
        cli("run", "--target", f"exec:{program} {n}", "--class", "unit-16", *published)
        for n in (10**6, 30)
    )
    assert (steady.status, changing.status) == (0, 2)
    assert "named another device ('B', not 'A')" in changing.out


def product(*operands, **others):
    entry = {"operation": "matmul", "profiles": ["exact"], "results": ["FP32"]}
    return entry | {"operands": list(operands), **others}


def test_a_format_is_asked_however_it_is_spelt(cli, published, python_target, tmp_path):
    target = python_target("return stdmm.matmul(a, b, c, **options) * (a.dtype != np.float32)")
    claim = capabilities(tmp_path, further=[product("bf16", "float32")])
    done = cli("run", "--target", target, *claim, *published)
    assert (done.status, "binary32-narrowed" in done.out) == (1, True)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (product("bfloat16", "fp8"), "'fp8' could mean several formats"),
        (product("bfloat16", "bfloat61"), "unknown format 'bfloat61'"),
        (product("bfloat16", "e8m0"), "e8m0 among its operands"),
        (product("bfloat16", roundings=["rne", "stochastic"]), "stochastic among its roundings"),
        (product("bfloat16", options=["tensor_scale"]), "tensor_scale among its options"),
        (product("bfloat16", results=["mxfp4"]), "in any form"),
    ],
)
@pytest.mark.parametrize("level", ["smoke", "default", "soak"])
def test_a_name_that_no_case_tests_is_refused(cli, published, tmp_path, entry, message, level):
    claim = capabilities(tmp_path, classes=["unit-16"], further=[entry])
    done = cli("run", "--target", "reference", "--level", level, *claim, *published)
    assert (done.status, message in done.err) == (2, True)


def test_further_entries_alone_select_just_their_cases(cli, published, tmp_path):
    done = cli("run", "--target", "reference", *capabilities(tmp_path, further=[TF32]), *published)
    assert (done.status, "1 passed, 0 failed, 0 unsupported" in done.out) == (0, True)
    assert "claims nothing" in cli("run", "--target", "reference", *capabilities(tmp_path)).err


@pytest.mark.parametrize(
    "options",
    [
        "--target model:v100 --class unit-16 --class unit-8 --disclosed v100",
        "--target model:h100 --class unit-16,library-exact --profile blocked --disclosed h100",
        "--target reference --class unit-16 --class library-exact --profile blocked",
    ],
)
@pytest.mark.usefixtures("undiagnosed")
def test_a_claim_that_is_partly_unasked_or_unsupported_is_incomplete(cli, published, options):
    done = cli("run", *options.split(), *published)
    assert (done.status, "Verdict: incomplete" in done.out) == (2, True)


@pytest.mark.usefixtures("undiagnosed")
def test_a_few_answers_disclose_nothing(cli, published, python_target, tmp_path):
    target = python_target(
        "if a.shape != (1, 3): raise NotImplementedError\n"
        "return stdmm.matmul(a, b, c, **options | {'arithmetic': 'h100'})"
    )
    done = cli("run", "--target", target, "--disclosed", "h100", "--json", "r.json", *published)
    assert (done.status, "Verdict: incomplete" in done.out) == (2, True)
    assert "disclosed" not in json.loads((tmp_path / "r.json").read_text())["classes"].values()


@pytest.mark.usefixtures("undiagnosed")
def test_a_device_that_answers_all_of_its_model_is_disclosed_without_a_class(cli, published):
    done = cli("run", "--target", "model:v100", "--disclosed", "v100", *published)
    assert (done.status, "That covers all that the model covers." in done.out) == (0, True)


@pytest.mark.usefixtures("undiagnosed")
def test_a_model_that_only_the_aimed_cases_contradict_is_not_disclosed(cli, tmp_path):
    text = stdmm.load_model("h100").to_toml()
    assert "exponent_floor = -133" in text
    (tmp_path / "m.toml").write_text(text.replace("exponent_floor = -133", "exponent_floor = -134"))
    claim = capabilities(tmp_path, further=[product("bf16", profiles=["blocked"], options=["c"])])
    options = "--target", "model:h100", *claim, "--suite", "1.0", "--disclosed"
    done = cli("run", *options, tmp_path / "m.toml")
    assert (done.status, "cases, from aimed/bfloat16/" in done.out) == (1, True)


def test_a_model_that_does_not_fit_is_shown_beside_the_device(cli, published):
    options = "--disclosed", "h100", "--case", "examples/last-bit/exact"
    done = cli("run", "--target", "reference", *options, *published)
    case = next(x for x in load_suite(published[1]).cases() if x.id == "examples/last-bit/exact")
    modelled = stdmm.matmul(*case.question.call()[0], arithmetic="h100").view("u4").item()
    expected, got = (done.out.split(f"\n{x} ")[1].splitlines()[0] for x in ("expected", "got"))
    assert (done.status, f"{modelled:08x}" in expected) == (1, True)
    assert f"{case.expected['d'].item():08x}" in got


@pytest.mark.usefixtures("undiagnosed")
def test_a_model_that_says_it_is_contradicted_is_not_disclosed(cli, published, tmp_path):
    note = 'unconfirmed = ["bfloat16: NOT CONFIRMED. 3 of 9 results differ.", '
    text = stdmm.load_model("h100").to_toml().replace("unconfirmed = [", note)
    (tmp_path / "m.toml").write_text(text)
    options = "--target", "model:h100", "--class", "unit-16", "--disclosed", tmp_path / "m.toml"
    done = cli("run", *options, *published)
    assert (done.status, "The model says of itself" in done.out) == (2, True)


@pytest.mark.usefixtures("undiagnosed")
def test_a_class_that_the_model_covers_in_part_is_not_borne_out(cli, published, tmp_path):
    path = tmp_path / "r.json"
    cli("run", "--target", "model:v100", "--disclosed", "v100", "--json", path, *published)
    document = json.loads(path.read_text())
    document["classes"]["unit-16"] = "disclosed"
    path.write_text(json.dumps(document))
    done = cli("verify", path, *published)
    assert (done.status, "It says disclosed for the class unit-16" in done.out) == (1, True)


@pytest.mark.parametrize(
    "options",
    [
        "--target model:v100 --timeout 7",
        "--target model:mi300x --class unit-16 --disclosed h100",
        "--target model:a100 --class unit-16 --disclosed h100 --case aimed*",
        "--target model:h100 --capabilities claim.json --level soak --seed 3 --count 6",
        "--target model:a100 --class unit-16 --disclosed h100 --level soak --count 9",
    ],
)
def test_the_printed_command_works_as_printed(cli, published, tmp_path, monkeypatch, options):
    def failure(done):
        return done.out.split("First failure: ")[1].split("Likely cause")[0]

    def reproduced(done):
        return cli(*shlex.split(done.out.split("To reproduce: stdmm ")[1].splitlines()[0]))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("stdmm_conformance.diagnosis.findings.likely_cause", lambda *_: "")
    capabilities(tmp_path, further=[product("bfloat16")])
    done = cli("run", *options.split(), "--json", "r.json", *published)
    assert failure(reproduced(done)) == failure(done)
    again = cli("merge" if "soak" in options else "verify", "r.json", *published)
    assert failure(reproduced(again)) == failure(done)
