import re
import runpy
import struct
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

import stdmm
from stdmm_conformance.studies import results
from stdmm_conformance.studies.experiments import STUDIES
from stdmm_conformance.studies.leak.plain import plain_causal_matmul

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
from stdmm_conformance.studies.bench import whole
from stdmm_conformance.studies.experiments import case, invariance, leakage, prediction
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
    "window": r"25 bits \| 34 bits.*binary16 \| linear, forward \| [1-8]\d\.\d% \| (9\d|100)\.\d%",
}


@pytest.fixture
def child_in_this_process(monkeypatch):
    """A real one spends 20 seconds on imports. The engines' own tests vary the threads."""

    def run(command, env, **_):
        assert env["NUMBA_NUM_THREADS"] == env["OMP_NUM_THREADS"] != str(torch.get_num_threads())
        with patch.object(sys, "argv", command[2:]), warnings.catch_warnings(action="ignore"):
            runpy.run_module(command[2], run_name="__main__")
        return SimpleNamespace(returncode=0)

    monkeypatch.setattr(invariance, "subprocess", SimpleNamespace(run=run))


@pytest.fixture
def few_models(monkeypatch):
    """Each further one would cost a kernel's compilation."""
    names = ["amd-cdna3", "nvidia-blackwell", "nvidia-hopper", "nvidia-volta"]
    monkeypatch.setattr(case, "catalogue", lambda: names)


@pytest.mark.usefixtures("few_models", "child_in_this_process")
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


def published(name):
    text = (Path(__file__).parents[3] / "docs/evidence/studies.md").read_text(encoding="utf-8")
    return re.search(f"study {name} -->(.*)<!-- end of {name}", text, re.DOTALL)[1]


# SmolLM2-135M's configuration, and the 32 tokens of a passage.
VOCABULARY, WIDTH, INNER, LAYERS, HEADS, TOKENS = 49152, 576, 1536, 30, 9, 32
# What follows from those sizes, or from the standard's promises, without running anything.
IMPLIED = {
    "mismatch": [f"product 1 of {LAYERS * (7 + 2) + 1})"],
    "case": [f"M = 27, N = {WIDTH} and K = {WIDTH}", f"of the {27 * WIDTH:,} results"],
    "remedies": [
        f"`{x}`, two implementations | 2 | 100% [100%, 100%] | 0 [0, 0] | 0 [0, 0] |"
        for x in ("exact", "blocked")
    ],
    "prediction": [f"24 passages of {TOKENS} tokens"],
    "distillation": ["| nothing | 0 | 100% [100%, 100%] | 100% [100%, 100%] | 0 [0, 0] |"],
    "training": [f"| {x} | exact | 0 | 0 |" for x in ("bfloat16", "e4m3", "binary16")],
    "leakage": ["12 sequences of 64 tokens", f"| 0 [0, 0] | 0 of {12 * (64 - 1)} |"],
    "invariance": [
        f"implementation | `exact` | 0 of 2 | 0 of {2 * TOKENS * VOCABULARY:,} |",
        f"with a cache | `blocked` | 0 of 4 | 0 of {4 * TOKENS * VOCABULARY:,} |",
        f" of {4 * LAYERS * HEADS * TOKENS * (TOKENS + 1) // 2:,} |",
        f" of {4 * LAYERS * TOKENS * INNER:,} |",
    ],
    "window": ["100.0% | 100.0% |\n| e5m2 × e4m3 | linear, gradient of inputs"],
}


@pytest.mark.parametrize("name", STUDIES)
def test_the_manuals_figures_fit_the_model_and_the_standard(name):
    text = published(name)
    assert [figure for figure in IMPLIED[name] if figure not in text] == []
    estimates = re.findall(r"\| ([-.\de]+)%? \[([-.\de]+)%?, ([-.\de]+)%?\]", text)
    assert estimates or name in ("case", "training", "window")
    for value, low, high in estimates:
        assert float(low) <= float(value) <= float(high)


def test_the_manuals_explained_product_is_cut_as_it_says():
    text = published("case")
    k, *codes = re.search(r"product k = (\d+): .*?\[0x(\w+)\] x .*?\[0x(\w+)\]", text).groups()
    a, b = (struct.unpack(">f", bytes.fromhex(f"{code}0000"))[0] for code in codes)
    shown = re.search(rf"k = {k}: (\S+) \(\S+\) ->\n.*\| +(\S+)", text).groups()
    unit = 2.0 ** int(re.search(r"products, cut \(rtz\) to multiples of 2\^(-\d+)", text)[1])
    assert [float.fromhex(x) for x in shown] == [a * b, int(a * b / unit) * unit]
