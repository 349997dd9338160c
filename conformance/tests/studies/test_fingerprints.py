import hashlib
import struct

import pytest

torch = pytest.importorskip("torch")

import stdmm.torch
from stdmm_conformance import cli
from stdmm_conformance.studies.fingerprints import DTYPES, NAMES, PUBLISHED, comparing, training


def test_training_gives_the_published_weights_with_and_without_checkpointing(capsys, monkeypatch):
    losses, train = [], training.train
    monkeypatch.setattr(training, "train", lambda *x: losses.append(train(*x)) or losses[-1])
    assert cli.main(["fingerprint", "--dtype", "float32"]) == 0
    published = PUBLISHED["fingerprints"]["training"]["binary32"]["sha256"]
    assert capsys.readouterr().out.splitlines() == [
        f"{published}  as published: training, binary32, {way}" for way in ("plain", "checkpointed")
    ]
    assert losses[0][1][-1] < losses[0][1][0] / 3


def test_another_result_is_reported(capsys, monkeypatch):
    monkeypatch.setattr(training, "ways", lambda *_: [("plain", [torch.ones(1)])])
    assert cli.main(["fingerprint", "--dtype", "binary32"]) == 1
    sha256 = hashlib.sha256(struct.pack("<f", 1)).hexdigest()
    assert capsys.readouterr().out == f"{sha256}  DIFFERS: training, binary32, plain\n"


def test_other_weights_are_no_verdict_on_the_arithmetic(monkeypatch):
    monkeypatch.setattr(comparing.pretrained, "load", lambda *_: torch.nn.Linear(2, 2))
    with pytest.raises(stdmm.InputError, match="not those that were fingerprinted"):
        comparing.fingerprints("distilgpt2", "binary32", "auto", "cpu")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--ranks", "2"], "--ranks is for language models"),
        (["llama"], "choose from training"),
        (["--device", "gpu"], "--device is gpu"),
        (["--dtype", "e4m3"], "--dtype is"),
    ],
)
def test_bad_requests(words, message, capsys):
    assert cli.main(["fingerprint", *words]) == 2
    assert message in capsys.readouterr().err


def test_every_fingerprint_is_published():
    assert {name: tuple(x) for name, x in PUBLISHED["fingerprints"].items()} == dict.fromkeys(
        NAMES, DTYPES
    )
