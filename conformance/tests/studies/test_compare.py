"""`stdmm compare`, against values worked out by hand, and the readers of prompts."""

import json
from math import log

import numpy as np
import pytest

from stdmm import InputError
from stdmm_conformance.studies.mismatch.inputs import MultipleChoice, read_prompts, read_questions
from stdmm_conformance.studies.mismatch.metrics import estimate


@pytest.fixture
def compare(cli, tmp_path):
    def run(ours, theirs, *options):
        paths = [tmp_path / f"{name}.npz" for name in ("ours", "theirs")]
        for path, tensors in zip(paths, (ours, theirs), strict=True):
            np.savez(path, **tensors)
        report = tmp_path / "report.json"
        done = cli("compare", *paths, "--json", report, *options)
        metrics = json.loads(report.read_text())["metrics"] if report.exists() else {}
        return done, {name: found["value"] for name, found in metrics.items()}

    return run


def test_the_metrics_of_logits(compare):
    ours = np.log([[[1 / 2, 1 / 4, 1 / 4]], [[0.6, 0.3, 0.1]]])
    theirs = np.log([[[1 / 4, 1 / 2, 1 / 4]], [[0.6, 0.3, 0.1]]])
    done, values = compare({"logits": ours}, {"logits": theirs})
    assert done.status == 1
    assert values == pytest.approx(
        {
            "equal_logits": 4 / 6,
            "equal_positions": 1 / 2,
            "logit_mse": 2 * log(2) ** 2 / 6,
            "probability_mse": 2 / 16 / 6,
            "kl": log(2) / 4 / 2,
            "top1": 1 / 2,
            "top5_ordered": 1 / 2,
            "top5_set": 1,
        }
    )


def test_the_metrics_of_tokens_answers_and_experts(compare):
    ours = {"tokens": [[1, 2, 3], [4, 5, 6]], "scores": [[1.0, 0], [1, 0]], "answers": [0, 1]}
    theirs = {"tokens": [[1, 2, 9], [4, 5, 6]], "scores": [[1.0, 0], [0, 1]]}
    _, values = compare(
        ours | {"experts": [[0, 1], [2, 3]]}, theirs | {"experts": [[1, 0], [2, 4]]}
    )
    assert values == {
        "same_response": 0.5,
        "first_divergence": 2,
        "reference_accuracy": 0.5,
        "target_accuracy": 1,
        "accuracy_change": 0.5,
        "same_answer": 0.5,
        "same_experts": 0.5,
    }


def test_a_nan_logit_is_the_top_token_as_it_is_to_a_decoder(compare):
    _, values = compare({"logits": [[[3.0, 1]]]}, {"logits": [[[3.0, np.nan]]]})
    assert values["top1"] == 0


def test_files_with_different_answers_do_not_pass(compare):
    done, _ = compare(*({"scores": [[1.0, 0]], "answers": [x]} for x in (0, 1)))
    assert (done.status, "different 'answers'" in done.err) == (2, True)


def test_only_equal_bits_pass(compare):
    assert compare({"x": [[0.0, 1]]}, {"x": [[0.0, 1]]})[0].status == 0
    assert compare({"x": [[0.0, 1]]}, {"x": [[-0.0, 1]]})[0].status == 1


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        ({"x": [[1.0, 2]], "y": [1.0]}, "save the same positions"),
        ({"x": [[1.0]], "z": [1.0]}, "only one has 'y', 'z'"),
        ({"x": [[1]], "y": [1.0]}, "has the dtypes"),
    ],
)
def test_files_that_do_not_pair_are_refused(compare, theirs, message):
    done, _ = compare({"x": [[1.0]], "y": [1.0]}, theirs)
    assert done.status == 2
    assert message in done.err


def test_no_report_overwrites_a_tensor(cli, tmp_path):
    path = tmp_path / "saved.npz"
    np.savez(path, x=[1.0])
    assert cli("compare", f"{path}:x", f"{path}:x", "--json", path).status == 2
    assert np.load(path)["x"] == [1.0]


def test_an_interval_is_about_the_binomial_one():
    found = estimate([(n % 2, 1) for n in range(400)])
    assert (found.low, found.value, found.high) == pytest.approx((0.451, 0.5, 0.549), abs=0.006)


def test_files_as_people_save_them(tmp_path):
    path = tmp_path / "saved.txt"
    path.write_bytes("\ufeffOne\r\n\r\n  Two \r\n".encode())
    assert read_prompts(path) == ["One", "Two"]
    lines = [{"Question": "Q", "choices": ["x", "y"], "answer": x} for x in (1, "b", "y", "1")]
    path.write_bytes("\r\n\r\n".join(map(json.dumps, lines)).encode("utf-16"))
    assert read_questions(path) == [MultipleChoice("Q", ("x", "y"), 1)] * 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"question": "Q"', "line 1, is not JSON"),
        ('{"question": "Q", "choices": ["x"], "answer": 0}', "a list of 2 to 26"),
        ('{"question": "Q", "choices": ["x", "y"], "answer": 2}', "names no choice"),
        ('{"question": "Q", "choices": ["1", "2"], "answer": "1"}', "could mean several"),
        ("", "has 0 entries"),
    ],
)
def test_a_malformed_question_is_named(tmp_path, line, message):
    path = tmp_path / "task.jsonl"
    path.write_text(line)
    with pytest.raises(InputError, match=message):
        read_questions(path)
