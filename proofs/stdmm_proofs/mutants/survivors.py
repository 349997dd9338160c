"""The mutants that no theorem refutes, each with the reason why it changes no result."""

import tomllib
from importlib.resources import files

from stdmm_proofs.mutants.listing import core_digest, every

VERSION = 1
STORE = files("stdmm_proofs.mutants") / "survivors.toml"


class StaleError(LookupError):
    """The reasons were written for another core."""


def explained() -> dict[str, str]:
    """The reason for each survivor, by id. It refuses reasons that may no longer be true."""
    document = tomllib.loads(STORE.read_text(encoding="utf-8"))
    if document["version"] != VERSION:
        raise StaleError(f"{STORE} has version {document['version']}: reinstall stdmm")
    reasons = {
        id: " ".join(group["reason"].split())
        for group in document["survivors"]
        for id in group["mutants"]
    }
    if gone := reasons.keys() - {mutant.id for mutant in every()}:
        raise StaleError(f"the core no longer has {', '.join(sorted(gone))}: edit {STORE}")
    if reasons and document["core"] != core_digest():
        raise StaleError(
            f"the core has changed: check that each reason in {STORE} still holds, "
            f'and then set core = "{core_digest()}" there'
        )
    return reasons
