"""Witnesses that devices lack properties expected of a sum. Reading them needs no solver."""

from pathlib import Path
from typing import Any

from stdmm_proofs.witnesses import read_store

STORE = Path(__file__).with_name("witnesses.json")


def stored_witnesses() -> list[dict[str, Any]]:
    """Each has a `property`, a `model`, a `format`, and two `runs` of a, b, c and d as codes."""
    return read_store(STORE)
