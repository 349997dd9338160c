import gzip
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stdmm
from stdmm import load_model
from stdmm_conformance.hardware.captures import read_capture, replay


def test_captures_back_each_instruction_that_cites_them(captures, more_captures, tmp_path):
    """libstdmm's tests replay NVIDIA's sets whole, and here they are sampled."""
    # v_dot2_f32's records are in a file of amd-rdna4, where a test below finds them.
    matched, backed = 0, {("amd-rdna4-dot", load_model("amd-rdna4-dot").instructions[0])}
    for path in sorted([*captures.rglob("*.txt.gz"), *more_captures.glob("amd*/*.txt.gz")]):
        if path.parent.name == "nvidia":
            head = gzip.decompress(path.read_bytes()).splitlines()[:103]
            (path := tmp_path / path.name).write_bytes(b"\n".join(head))
        capture = read_capture(path)
        model = load_model(capture.model)
        outcome = replay(capture, model)
        assert (path.name, outcome.mismatches[:1], outcome.unsupported[:1]) == (path.name, [], [])
        matched += outcome.matched
        pairs = {(record.a.format, record.b.format) for record in capture.records}
        backed |= {(model.name, model.select(*pair, capture.accumulator)) for pair in pairs}
    assert matched == 48 * 100 + 2758
    for name in {name for name, _ in backed}:
        labelled = {i for i in load_model(name).instructions if i.evidence == "captured"}
        assert labelled == {instruction for own, instruction in backed if own == name}


def test_the_manuals_recipe_for_sparse_instructions(more_captures):
    manual = (Path(__file__).parents[3] / "docs/reference/devices.md").read_text()
    names = {"np": np, "stdmm": stdmm}
    exec(re.search(r"def sparse_matmul.*?(?=```)", manual, re.DOTALL)[0], names)
    rng, dense_misses = np.random.default_rng(0), 0
    records = read_capture(more_captures / "amd" / "r9700-sparse.txt.gz").records
    for x in records:
        # The records list only the chosen products, so the rest of b is made up.
        positions = np.sort(rng.permuted(np.tile(range(4), (8, 1)), axis=1)[:, :2])
        k = (positions + np.arange(0, 32, 4)[:, None]).ravel()
        a, b = np.zeros((1, 32), np.float16), np.full((32, 1), 3, np.float16)
        a.view(np.uint16)[0, k], b.view(np.uint16)[k, 0] = x.a.codes, x.b.codes
        c = np.uint32([[x.c]]).view(np.float32)
        d = names["sparse_matmul"](a[:, k], positions.reshape(1, 16), b, c, "r9700")
        assert d.view(np.uint32).tolist() == [[x.d]]
        dense_misses += stdmm.matmul(a, b, c, arithmetic="r9700").view(np.uint32).item() != x.d
    assert (len(records), dense_misses > 0) == (70, True)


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
    narrow = [i for i in model.instructions if i.evidence == "captured" and i.format.bits == 32]
    changed = replace(model, instructions=tuple(replace(i, **change) for i in narrow))
    assert bool(replay(capture, changed).mismatches) == pinned
