"""What is claimed for a target, and the exact set of cases that the claim needs."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import stdmm
from stdmm import InputError
from stdmm.devices import Model
from stdmm_conformance.files import documents
from stdmm_conformance.files.text import MAX_RESULTS_BYTES, read_text
from stdmm_conformance.running import aimed
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import CLASSES, is_in_class
from stdmm_conformance.suite.selection import Part, Selection, select
from stdmm_conformance.suite.versions import Suite

MAX_BYTES = 1 << 20
"""The largest capability file. The files of a run carry a claim too, and may be larger."""
_RUNS = ("results", "soak", "bundle")
_IS_OF_A_RUN = re.compile(rf'"stdmm"\s*:\s*"({"|".join(_RUNS)})"')


@dataclass(frozen=True)
class Claim:
    """A selection of cases, who is said to answer them, and the model if it is a disclosure."""

    selection: Selection
    implementation: str = ""
    model_text: str | None = None
    """The model's TOML text, so that results carry it whole."""
    is_aimed: bool = False
    """Whether it needs the cases aimed at the model. Files of version 1 had none."""
    options: tuple[str, ...] = field(default=(), compare=False)
    """The words that state it again on a command line."""

    @cached_property
    def model(self) -> Model | None:
        """The disclosed model."""
        try:
            return (
                None if self.model_text is None else Model.from_dict(tomllib.loads(self.model_text))
            )
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"the disclosed model is not valid ({error}): run the suite again"
            ) from None

    def forms(self, suite: Suite) -> list[aimed.Form]:
        """The ways in which each part of the claim reaches the model. With no part, each class."""
        if self.model is None or not self.is_aimed:
            return []
        classes: list[Part] = [partial(is_in_class, name, suite.standard) for name in CLASSES]
        parts = self.selection.parts(suite.standard).values() or [*classes, lambda _: True]
        found = (aimed.forms(self.model, filter(holds, suite.outlines)) for holds in parts)
        return list(dict.fromkeys(form for forms in found for form in forms))

    def aimed_cases(self, suite: Suite) -> list[Case]:
        """Those that a disclosure needs beside the suite's. The smoke level has none."""
        ids = self.selection.ids
        # Drawing them takes seconds, so it is spared where no pattern could match their ids.
        starts = [re.split(r"[*?[]", id)[0][: len(aimed.FAMILY)] for id in ids]
        could_match = not ids or any(map(aimed.FAMILY.startswith, starts))
        if self.selection.level != "default" or not could_match:
            return []
        return [case for form in self.forms(suite) for case in aimed.aimed_cases(form)]

    def cases(self, suite: Suite) -> list[Case]:
        """The cases to ask, in order."""
        further = self.selection.chosen(self.aimed_cases(suite), suite.standard)
        return self.selection.cases(suite) + further

    def require_testable(self, suite: Suite) -> None:
        """Refuse a claim of which any part would go untested, or which selects nothing."""
        for problem in self.selection.untested(suite):
            raise InputError(problem.rstrip("."))
        selection = self.selection
        if selection.level == "soak":
            selection = replace(selection, ids=())
        if not replace(self, selection=selection).cases(suite):
            raise InputError(
                "no case meets this choice of level, profile, class and id: check the id, and "
                "note that the unit classes are all in the profile blocked"
            )

    def to_json(self) -> dict[str, Any]:
        """What results, bundles and soak files record of it."""
        stated = {"selection": self.selection.to_json(), "implementation": self.implementation}
        return (
            stated
            | {"model": self.model_text}
            | ({"aimed": aimed.VERSION} if self.is_aimed else {})
        )

    @classmethod
    def from_json(cls, document: Mapping[str, Any], source: Path) -> "Claim":
        """The inverse of `to_json`, with the names spelt as they were."""
        return cls(
            select(**document["selection"]),
            document.get("implementation", ""),
            document.get("model"),
            "aimed" in document,
            ("--capabilities", str(source)),
        )


def _stated_in(path: Path, has_other_model: bool) -> Claim:
    """The claim of a capability file, or that under which results, a soak or a bundle was made."""
    text = read_text(path, MAX_RESULTS_BYTES)
    if len(text.encode()) > MAX_BYTES and not _IS_OF_A_RUN.search(text):
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB: shorten it")
    stated = documents.loads(text, ("capabilities", *_RUNS), str(path))
    if stated["stdmm"] != "capabilities":
        return Claim.from_json(stated, path)
    try:
        selection = select(classes=stated.get("classes"), further=stated.get("further"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not selection.is_claim:
        raise InputError(f"{path} claims nothing: list its classes, or further entries")
    source = None if has_other_model else stated.get("model")
    if source is not None and source.lower().endswith(".toml"):
        source = path.parent / source
    model = None if source is None else stdmm.load_model(source).to_toml()
    return Claim(selection, stated["implementation"], model)


def read_claim(
    level: str = "default",
    profile: str | None = None,
    classes: list[str] | None = None,
    case_ids: list[str] | None = None,
    capabilities: Path | None = None,
    disclosed: str | None = None,
) -> Claim:
    """The options of a command, with the capability file that they name."""
    if capabilities is not None and classes:
        raise InputError("the capability file names the classes: leave out --class")
    stated = (
        Claim(select(classes=classes))
        if capabilities is None
        else _stated_in(capabilities, bool(disclosed))
    )
    selection = select(level, profile, stated.selection.classes, stated.selection.further, case_ids)
    model = stated.model_text if disclosed is None else stdmm.load_model(disclosed).to_toml()
    given: list[tuple[str, object]] = [("--class", name) for name in classes or ()]
    given += [("--capabilities", capabilities), ("--disclosed", disclosed)]
    options = tuple(word for flag, x in given if x is not None for word in (flag, str(x)))
    return Claim(selection.respelt(), stated.implementation, model, model is not None, options)
