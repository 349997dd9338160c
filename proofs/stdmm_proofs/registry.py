"""The theorems as they are cited. `lemmas` holds what the solver is asked about each."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True)
class Theorem:
    """A theorem as it is cited. `statement` leads up to `formula`; `full` is what --full adds."""

    name: str
    group: str
    title: str
    requirements: tuple[str, ...]
    scope: str
    statement: str
    formula: str = ""
    full: str = ""


def _read(group: str) -> list[Theorem]:
    text = (files("stdmm_proofs") / "statements" / f"{group}.toml").read_text(encoding="utf-8")
    theorems = []
    for name, entry in tomllib.loads(text).items():
        fields = {key: " ".join(words.split()) for key, words in entry.items()}
        requirements = tuple(fields.pop("requirements").split())
        theorems.append(Theorem(name=name, group=group, requirements=requirements, **fields))
    return theorems


GROUPS = (
    *("refinement", "rounding", "exact", "blocked", "quantization", "errors", "false"),
    "functions",
)
THEOREMS = tuple(theorem for group in GROUPS for theorem in _read(group))
