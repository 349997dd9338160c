"""Version 2 of the vector format: tilings, ramps, and answers that are stored as digests."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from stdmm import InputError
from stdmm.core.formats import BFLOAT16, E4M3, TF32
from stdmm_conformance.generators.build import codes, convert
from stdmm_conformance.generators.compact import compact
from stdmm_conformance.suite.recipes import expand, ramp
from stdmm_conformance.suite.storage import case_from_json, question_from_json, question_to_json
from stdmm_conformance.suite.versions import MANIFEST, load_suite, manifest_text

SAMPLE = Path(__file__).parents[1] / "stored" / "vectors-2"


def test_a_tiling_expands_as_the_annex_says():
    motif, others = [1, 2, 3, 4, 5, 6], {"7": "9", "14": "a"}
    recipe = {"motif": "1 2 3 4 5 6", "width": 2, "tile": [4, 5], "except": others}
    for (i, j), code in np.ndenumerate(expand(recipe, E4M3, (9, 12)).codes):
        y, x = i % 4, j % 5
        assert code == int(others.get(str(y * 5 + x), str(motif[y % 3 * 2 + x % 2])), 16)


def test_a_motif_may_be_base64_and_its_own_tile():
    recipe = {"motif": "base64:P4BAAA==", "width": 2}
    assert expand(recipe, BFLOAT16, (2, 3)).codes.tolist() == [[0x3F80, 0x4000, 0x3F80]] * 2
    # The bytes 00 00 01 and c0 40.
    changed = expand({**recipe, "except": "base64:AAABwEA="}, BFLOAT16, (1, 3))
    assert changed.codes.tolist() == [[0x3F80, 0xC040, 0x3F80]]
    for text in ("base64:P4BAAA", "base64:P4BA"):
        with pytest.raises(InputError, match="base64, in 2 bytes an entry"):
            expand({**recipe, "motif": text}, BFLOAT16, (2, 3))


def test_a_ramp_wraps_round_and_has_to_give_codes():
    assert ramp(E4M3, (2, 2), 0xF0, 0x0C).codes.tolist() == [[0xF0, 0xFC], [0x08, 0x14]]
    with pytest.raises(InputError, match="tf32"):
        ramp(TF32, (1, 2), 0, 1)


def test_compacting_never_changes_a_tensor():
    rng, used = random.Random(1), set()
    for _ in range(200):
        shape = rng.choice((1, 5, 40, 90)), rng.choice((1, 13, 64, 100))
        motif = np.array(
            [[rng.randrange(99) for _ in range(13)] for _ in range(rng.choice((1, 7)))]
        )
        words = np.resize(motif, shape) if rng.random() < 0.3 else np.tile(motif, (90, 8))
        words = words[: shape[0], : shape[1]].copy()
        words.flat[[rng.randrange(words.size) for _ in range(rng.choice((0, 3, 5000)))]] = 100
        stored = question_to_json(compact(convert(codes(words, E4M3), "e5m2")))
        used.add(next(iter(stored["inputs"]["x"].get("recipe", ["hex"]))))
        assert question_from_json(stored).inputs["x"].codes.tolist() == words.tolist()
    assert used >= {"hex", "motif"}


def test_the_stored_sample_has_the_answers_that_were_worked_out_for_it(cli):
    # Rows of (1, 2, 1, 2) and (1, 2, 1, 4), twice over, times the column (1, 2, 4, 8).
    words = "41c80000 42240000 41c80000 42240000"
    assert (
        f"sha256:{hashlib.sha256(words.encode()).hexdigest()}"
        in (SAMPLE / "sample.json").read_text()
    )
    [case] = load_suite(SAMPLE).cases()
    assert case.expected["d"].view(np.float32).tolist() == [[25], [41], [25], [41]]
    assert "1 passed, 0 failed" in cli("run", "--target", "reference", "--suite", SAMPLE).out


def test_a_failure_against_a_digest_names_its_element(cli, python_target):
    target = python_target("d = stdmm.matmul(a, b)\nd[3:] += 1\nreturn d")
    done = cli("run", "--target", target, "--suite", SAMPLE)
    shown = " ".join(done.out.split())
    assert done.status == 1
    assert "element [3, 0] of d, 4 by 1" in shown
    assert "expected 41 (0x42240000) got 42 (0x42280000)" in shown


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"width":2', '"width":3', "whole rows in its motif"),
        ('"tile":[2,4]', '"tile":[5,4]', "a tile within the tensor"),
        ('"7":', '"8":', "there are only 8"),
        ('"sha256:', '"sha256:0', "does not match"),
        ('"step":"80"', '"step":"100"', "not that of the standard's answer"),
    ],
)
def test_a_wrong_file_is_refused_and_no_target_is_blamed(cli, tmp_path, old, new, message):
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "suite"))
    text = (folder / "sample.json").read_text().replace(old, new)
    (folder / "sample.json").write_text(text)
    (folder / MANIFEST).write_text(manifest_text({"sample.json": text}, "9.0", "1.1"))
    done = cli("run", "--target", "reference", "--suite", folder)
    assert done.status == 2
    assert message in done.err


def test_a_digest_cannot_stand_for_an_answer_beyond_the_limit():
    [case] = json.loads((SAMPLE / "sample.json").read_text())["cases"]
    case["inputs"]["a"]["shape"], case["inputs"]["b"]["shape"] = [4096, 4], [4, 1025]
    with pytest.raises(InputError, match="d has 4096 by 1025 entries: the limit"):
        case_from_json(case, "sample.json")


def test_a_packed_axis_may_be_written_as_a_float():
    x = {"format": "e2m1", "shape": [1, 2], "packed_axis": 1.0, "hex": "42"}
    question = question_from_json({"operation": "convert", "attributes": {}, "inputs": {"x": x}})
    assert question.inputs["x"].codes.tolist() == [[2, 4]]
