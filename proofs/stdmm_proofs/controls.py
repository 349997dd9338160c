"""The controls: for each requirement, an edit of the source that a named lemma has to refute."""

import re
import tomllib
from importlib.resources import files
from typing import NamedTuple

from stdmm_proofs.mutations import Mutation


class Control(NamedTuple):
    """`case` names the lemma's case, or is empty for its first."""

    name: str
    requirements: tuple[str, ...]
    lemma: str
    case: str
    edit: Mutation


def _control(title: str, breaks: str, where: str, module: str, old: str, new: str) -> Control:
    lemma, _, case = where.partition(" ")
    name = "control-" + re.sub(r"\W+", "-", title.lower())
    return Control(name, tuple(breaks.split()), lemma, case, Mutation(title, module, old, new))


_STORED = tomllib.loads((files("stdmm_proofs") / "controls.toml").read_text(encoding="utf-8"))
CONTROLS = tuple(_control(title, *fields) for title, fields in _STORED.items())
