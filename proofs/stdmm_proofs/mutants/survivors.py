"""The mutants that no theorem refutes, each with the reason why it changes no result."""

import tomllib
from importlib.resources import files
from importlib.resources.abc import Traversable

from stdmm_proofs.mutants.listing import MODULES, core_digest, every

VERSION = 1
STORE = files("stdmm_proofs.mutants") / "survivors.toml"


class StaleError(LookupError):
    """The reasons were written for another core."""


def explained(store: Traversable = STORE, modules: tuple[str, ...] = MODULES) -> dict[str, str]:
    """The reason for each survivor, by id. It refuses reasons that may no longer be true."""
    document = tomllib.loads(store.read_text(encoding="utf-8"))
    if document["version"] != VERSION:
        raise StaleError(f"{store} has version {document['version']}: reinstall stdmm")
    reasons = {
        id: " ".join(group["reason"].split())
        for group in document["survivors"]
        for id in group["mutants"]
    }
    if gone := reasons.keys() - {mutant.id for mutant in every(modules)}:
        raise StaleError(f"the core no longer has {', '.join(sorted(gone))}: edit {store}")
    if reasons and document["core"] != core_digest(modules):
        raise StaleError(
            f"the core has changed: check that each reason in {store} still holds, "
            f'and then set core = "{core_digest(modules)}" there'
        )
    return reasons
