import json
import shutil
from pathlib import Path

import pytest

from stdmm_conformance.cli.mismatch import MODEL
from stdmm_conformance.studies.mismatch import inputs
from stdmm_conformance.system import extras

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
from stdmm_conformance.studies.mismatch.language_model import Side, load
from stdmm_conformance.studies.mismatch.passes import choose, respond


@pytest.fixture
def run(cli, tmp_path):
    def measure(model, reference, target, *options):
        sides = "--reference", reference, "--target", target
        files = "--json", tmp_path / "report.json"
        result = cli(
            "mismatch", "--model", model, "--limit", 3, "--tokens", 3, *sides, *files, *options
        )
        assert result.status == 0, result.err
        report = json.loads(files[1].read_text())
        return report, {name: found["value"] for name, found in report["metrics"].items()}

    return measure


def test_a_real_pretrained_model_differs_between_vendors(run, tmp_path):
    # Each token costs 135 million products on each device model.
    prompts, task = tmp_path / "prompts.txt", tmp_path / "task.jsonl"
    prompts.write_text("Once upon a\nThe sky is\n")
    task.write_text('{"question": "Once upon a", "choices": ["table", "time"], "answer": 1}\n')
    report, values = run(
        MODEL, "h100", "mi300x", "--prompts", prompts, "--task", task, "--tokens", 1
    )
    assert "model.layers.0.self_attn" in report["facts"]["first difference on the first prompt"]
    assert 0 < values["equal_logits"] < 0.9
    assert 0 < values["kl"] < 0.1
    assert values["reference_accuracy"] == 1
    errors = [layer["error"]["value"] for layer in report["layers"]]
    assert errors[0] == 0 < errors[30]
    assert errors[1] < errors[30]
    assert not any("NOT ROUTED" in note for note in report["notes"])


def test_two_implementations_of_a_profile_agree_on_a_random_mixture_of_experts(run, mixture):
    report, values = run(mixture, "blocked", "blocked:torch")
    assert values["equal_logits"] == values["same_experts"] == values["same_response"] == 1
    assert report["facts"]["first difference on the first prompt"].startswith("none in")
    assert not any("NOT ROUTED" in note for note in report["notes"])


def test_a_coarse_device_moves_a_random_mixtures_experts(run, mixture, coarse, tmp_path):
    report, values = run(mixture, "exact", coarse, "--batch", 2, "--html", tmp_path / "report.html")
    assert 0 < values["same_experts"] < 1
    assert "layers.0.self_attn.q_proj" in report["facts"]["first difference on the first prompt"]
    assert report["metrics"]["top1"]["samples"] == report["metrics"]["same_answer"]["samples"] == 3
    assert "data:image/png;base64,iVBOR" in (tmp_path / "report.html").read_text()


def test_responses_and_choices_are_those_of_transformers_itself(dense):
    model = load(str(dense), "binary32")
    prompts = [model.encode(text) for text in ("One", "A longer prompt")]
    found = respond(model, Side("exact"), prompts, 5)
    for prompt, tokens in zip(prompts, found.tokens, strict=True):
        alone = model.network.generate(torch.tensor([prompt]), max_new_tokens=5, do_sample=False)
        assert torch.equal(alone[0, -5:], tokens)
    choices = [model.encode(text) for text in ("a", "bc", "def", "g", "hi")]

    def loss(text, choice):
        labels = torch.tensor([[-100] * len(text) + choice])
        return model.network(torch.tensor([text + choice]), labels=labels).loss.item()

    expected = [min(range(5), key=lambda n: loss(text, choices[n])) for text in prompts]
    assert choose(model, Side("exact"), [(text, choices) for text in prompts]) == expected


def test_a_forced_response_diverges_where_a_free_one_does(dense, coarse):
    model, side = load(str(dense)), Side(str(coarse))
    prompts = [model.encode(text[:9]) for text in inputs.read_prompts(inputs.PROMPTS)[:6]]
    ours = respond(model, Side("exact"), prompts, 4).tokens
    free, forced = (respond(model, side, prompts, 4, x).tokens for x in (None, ours))
    agreeing = [(ours == theirs).cumprod(1).sum(1).tolist() for theirs in (free, forced)]
    assert agreeing[0] == agreeing[1] != [4] * 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "./nowhere"], "there is no model folder"),
        (["--model", Path(__file__).parent], "cannot load the model"),
        (["--target", "h10"], "unknown arithmetic"),
        (["--target", "h100:torch"], "only exact and blocked"),
        (["--dtype", "e4m3"], "choose from bfloat16"),
        (["--dtype", "fp32"], "has no instruction for binary32"),
        (["--tokens", 5000], "generate fewer tokens"),
        (["--json", "nowhere/report.json"], "folder that exists"),
        (["--prompts", inputs.QUESTIONS], 'line 1, needs "prompt"'),
        (["--prompts", "nowhere.txt"], "cannot read"),
    ],
)
def test_bad_requests_get_one_line(cli, dense, options, message):
    result = cli("mismatch", "--model", dense, *options)
    assert result.status == 2
    assert message in result.err.splitlines()[-1]


def test_missing_weights_are_not_made_up(cli, dense, tmp_path):
    config = shutil.copytree(dense, tmp_path / "deeper") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 3}))
    assert "lacks weights" in cli("mismatch", "--model", config.parent).err


@pytest.mark.parametrize("command", ["mismatch", "study"])
def test_a_missing_extra_is_named(cli, monkeypatch, command):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    result = cli(command)
    assert result.status == 2
    assert "pip install '.[torch]'" in result.err
    assert "'stdmm[torch] @ git+URL'" in result.err
