"""Hashes of what whole models compute under `stdmm.torch.reproducible`, and the published ones."""

import json
from pathlib import Path

PUBLISHED = json.loads(Path(__file__).with_name("published.json").read_text(encoding="utf-8"))
LANGUAGE_MODELS = ("smollm2", "distilgpt2")
NAMES = ("training", *LANGUAGE_MODELS, "resnet-50", "whisper-tiny")
DTYPES = ("binary32", "bfloat16")
