import re
from pathlib import Path

import pytest

import stdmm
from stdmm_conformance.studies import results
from stdmm_conformance.studies.experiments import STUDIES
from stdmm_conformance.studies.leak.plain import plain_causal_matmul

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
from stdmm_conformance.studies.bench import whole
from stdmm_conformance.studies.experiments import leakage, prediction
from stdmm_conformance.studies.mismatch.language_model import Side, load
from stdmm_conformance.studies.mismatch.passes import respond
from stdmm_conformance.studies.overrides import Overrides

EXPECTED = {
    "mismatch": r"same top token \| \d",
    "case": r"q_proj`, with M = 2.*- A: exact.*nvidia-volta.*```text",
    "remedies": r"`blocked`, two implementations \| 2 \| 100% \[100%, 100%\] \| 0 ",
    "prediction": r"\| 10 \| ",
    "distillation": r"\| nothing \| 0 \| 100% .*\| the seed \| 1\.",
    "training": r"binary16 \| exact \| 0 \| 0 .*binary16 \| amd-cdna2 \| 0\.0",
    "leakage": r"plain MXFP4[^\n]* [1-9]\d* of 70 .*causal MXFP4[^\n]* 0 of 70 ",
    "invariance": r"implementation \| `exact` \| 0 of 2.*"
    r"not \d+ \| `blocked` \| 0 of 4.*softmax \| [1-9]",
}


@pytest.mark.parametrize("name", STUDIES)
def test_each_study_fills_its_place_in_a_page(cli, dense, tmp_path, name):
    page = tmp_path / "page.md"
    page.write_text(f"Before\n<!-- stdmm study {name} -->\nstale\n<!-- end of {name} -->\nAfter\n")
    result = cli("study", name, "--quick", "--model", dense, "--page", page)
    assert result.status == 0, result.err
    text = page.read_text()
    assert re.search(EXPECTED[name], text, re.DOTALL), text
    assert (text[:7], text[-6:], "stale" in text) == ("Before\n", "After\n", False)
    assert all((tmp_path / image).is_file() for image in re.findall(r"\]\((.*png)\)", text))


def test_row_by_row_attention_is_what_a_decoder_computes(dense):
    model = load(str(dense))
    tokens = torch.tensor([model.encode("The future must not change the past, ever.")])

    class Quantized(Side):
        def running(self):
            return Overrides(leakage.mxfp4_attention(plain_causal_matmul, False), {})

    with Side("blocked").running():
        decoded = respond(model, Quantized("blocked"), [tokens[0, :1].tolist()], 41, tokens[:, 1:])
        with Overrides(leakage.mxfp4_attention(plain_causal_matmul, True), {}):
            assert torch.equal(whole(model, tokens[:, :41]).logits, decoded.logits)


def test_prediction_finds_a_linear_error_and_not_noise():
    generator = torch.Generator().manual_seed(0)
    states, noise = torch.randn(2, 8, 16, 6, generator=generator)
    assert prediction.explained(states, states.flip(-1), 1e-3)[1].startswith(">99.9%")
    assert prediction.explained(states, noise, 1e-3)[1].startswith("-")


def test_a_page_with_a_broken_marker_is_left_alone(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- stdmm study case -->\nmy own words")
    with pytest.raises(stdmm.InputError, match="once each"):
        results.write_into(page, "case", results.Result(["new"]))
    assert page.read_text().endswith("my own words")


def test_the_manual_has_every_studys_figures():
    text = (Path(__file__).parents[3] / "docs" / "studies.md").read_text()
    for name in STUDIES:
        assert "| --- |" in re.search(f"study {name} -->(.*)<!-- end of {name}", text, re.DOTALL)[1]
