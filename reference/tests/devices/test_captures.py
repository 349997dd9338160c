from dataclasses import replace

import pytest

from stdmm import load_model
from stdmm_conformance.hardware.captures import read_capture, replay


def test_every_captured_record_matches(captures):
    matched, backed = 0, set()
    for path in sorted(captures.rglob("*.txt.gz")):
        capture = read_capture(path)
        model = load_model(capture.model)
        outcome = replay(capture, model)
        assert (path.name, outcome.mismatches[:1], outcome.unsupported[:1]) == (path.name, [], [])
        matched += outcome.matched
        pairs = {(record.a.format, record.b.format) for record in capture.records}
        backed |= {(model.name, model.select(*pair, capture.accumulator)) for pair in pairs}
    assert matched == 49_171
    for name in {name for name, _ in backed}:
        labelled = {i for i in load_model(name).instructions if i.evidence == "captured"}
        assert labelled == {instruction for own, instruction in backed if own == name}


def test_both_readings_of_cdna3_fit_the_captures(captures):
    capture = read_capture(captures / "amd" / "mi300x.txt.gz")
    assert replay(capture, load_model("amd-cdna3-matlab")).matched == len(capture.records)


def test_the_dot_instructions_of_rdna4_differ_from_its_wmma(captures):
    outcome = replay(read_capture(captures / "amd" / "r9700.txt.gz"), load_model("amd-rdna4-dot"))
    assert {record.instruction[:6] for record, _ in outcome.mismatches} == {"v_wmma"}


@pytest.mark.parametrize(
    ("file", "change", "pinned"),
    [
        ("mi300x", {"addend_cut": "rtz"}, True),
        ("mi300x", {"nan": "7fffffff"}, True),
        ("mi300x", {"zero": "ieee"}, False),
        ("mi300x", {"product_overflow": False}, False),
        ("w7900", {"cut": "rtz"}, True),
        ("w7900", {"underflow": "flush-before"}, True),
        ("w7900", {"addend_nan": "keep"}, True),
        ("w7900", {"addend_offset": -3}, False),
        ("r9700", {"addend_reach": None}, True),
        ("r9700", {"zero": "ieee"}, False),
        ("r9700", {"exponent_floor": None}, False),
    ],
)
def test_which_details_the_captures_pin_down(captures, file, change, pinned):
    capture = read_capture(captures / "amd" / f"{file}.txt.gz")
    model = load_model(capture.model)
    narrow = [i for i in model.instructions if i.evidence == "captured"]
    changed = replace(model, instructions=tuple(replace(i, **change) for i in narrow))
    assert bool(replay(capture, changed).mismatches) == pinned
