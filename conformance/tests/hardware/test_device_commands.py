import gzip
import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import stdmm
from stdmm.devices import catalogue
from stdmm_conformance.hardware import captures
from stdmm_conformance.running.disclosure import model_answer

STORED = Path(__file__).parents[1] / "stored"
SAMPLE = (STORED / "capture-1.txt").read_text()


@pytest.fixture
def replay(cli, tmp_path):
    def run(content, *options):
        path = tmp_path / "capture.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("replay", path, *options)

    return run


def test_the_stored_model_opens(replay):
    path = STORED / "device-model-1.toml"
    a = np.float16([4096, 1.5, 1.5])
    assert stdmm.matmul(a, a, arithmetic=path) == 2**24 + 4
    assert "3 of 4 records match" in replay(SAMPLE, "--model", path).out


def test_devices_shows_parameters_evidence_and_doubts(cli):
    listing = cli("devices")
    assert listing.status == 0
    assert all(f"\n{name}: " in "\n" + listing.out for name in catalogue())
    one = cli("devices", "V100").out
    for part in ("nvidia-volta", "(captured)", "alignment_bits=23", "unconfirmed: The floor"):
        assert part in one
    assert "hopper" not in one


def test_a_printed_model_loads_and_fits_the_printed_schema(cli, tmp_path):
    path = tmp_path / "copy.toml"
    path.write_text(cli("devices", "mi300x", "--toml").out)
    assert stdmm.load_model(path) == stdmm.load_model("mi300x")
    jsonschema.validate(
        stdmm.load_model(path).to_dict(), json.loads(cli("devices", "--schema").out)
    )
    assert [cli("devices", x).status for x in ("--toml", "h1000")] == [2, 2]


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE,
        gzip.compress(SAMPLE.encode()),
        SAMPLE.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.upper(),
        SAMPLE.replace("| ", "|\t0x").replace("0 4", "0, 4"),
        SAMPLE.replace(" | ", ";").replace("\n", ";\n;;;\n"),
        SAMPLE.partition("\n")[2],
    ],
    ids=["stored", "gzip", "windows", "utf-16", "upper", "separators", "no bars", "no version"],
)
def test_captures_as_people_save_them(replay, content):
    result = replay(content)
    assert (result.status, result.out.splitlines()[-1]) == (0, "4 of 4 records match")


def test_half_and_double_accumulators(replay):
    head = "# model: a100\n# accumulator: "
    half = "binary16\nmma binary16 binary16 1 | 7fc00000 | 3f800000 | 00000000 | "
    assert [replay(head + half + d).status for d in ("7fffe000", "7fc00000")] == [0, 1]
    two, six = "4000000000000000", "4018000000000000"
    assert replay(f"{head}binary64\nmma f64 f64 1 | {two} | {two} | {two} | {six}").status == 0


def test_one_wrong_bit_of_a_nan_fails(replay):
    result = replay(SAMPLE.replace("7fffffff", "7ffffffe"))
    assert result.status == 1
    assert "line 8: recorded 7ffffffe, model 7fffffff" in result.out


def test_records_that_a_model_cannot_run_do_not_pass(replay):
    result = replay(SAMPLE, "--model", "v100")
    assert (result.status, "2 not checked" in result.out) == (2, True)


def test_a_folder_is_searched(cli, tmp_path):
    assert cli("replay", tmp_path).status == 2
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(SAMPLE.encode()))
    (tmp_path / "b.txt").write_text(SAMPLE)
    assert "8 of 8 records match" in cli("replay", tmp_path).out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no records"),
        (SAMPLE.replace("version: 1", "version: 2"), "upgrade stdmm"),
        (SAMPLE[:-4], "line 8: '7ffff' is not a word"),
        (SAMPLE[:-12], "line 8: this is not a record"),
        (SAMPLE.replace("tf32 1", "tf32 2"), "line 7: K is '2'"),
        (SAMPLE.replace("40400000 41", "40400001 41"), "not the binary32 form of a binary16"),
        (SAMPLE.replace("# model", "# mode"), "--model"),
        (SAMPLE.replace("nvidia-ampere", "../mine.toml"), "unknown arithmetic"),
        (SAMPLE.replace("# accumulator", "# sum"), "must come first"),
        (SAMPLE + "# model: h100", "second model"),
        (gzip.compress(SAMPLE.encode())[:-20], "truncated"),
        (gzip.compress(b" " * 5000), "split it"),
    ],
    ids=lambda value: value if len(value) < 24 else "",
)
def test_a_faulty_capture_is_explained(replay, monkeypatch, content, message):
    monkeypatch.setattr(captures, "MAX_BYTES", 4000)
    result = replay(content)
    assert result.status == 2
    assert message in result.err


def test_the_further_captures_of_amd_replay_whole(cli):
    folders = sorted((STORED.parents[3] / "shared" / "more-captures").glob("amd*"))
    if not folders:
        pytest.skip("../shared/more-captures is absent: captures are not part of the project")
    result = cli("replay", *folders)
    assert (result.status, result.out.splitlines()[-1]) == (0, "1,587 of 1,587 records match")


def test_a_model_as_a_target_does_not_promote(by_id):
    """A disclosure holds a device to its instructions, and promotion is a library's work."""
    questions = [x.question for x in by_id.values() if "e4m3-binary32-128" in x.question.operands]
    assert {model_answer(stdmm.load_model("h100"), x) is None for x in questions} == {True}
