"""Which cases a run asks: by level, profile, class, further capability or id."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from typing import Any

from stdmm import InputError
from stdmm.arrays.arguments import choice
from stdmm.core.operation import PROFILES
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import CLASSES, classes_of
from stdmm_conformance.suite.versions import Suite

LEVELS = ("smoke", "default", "soak")


def is_within(question: Question, further: Mapping[str, Any]) -> bool:
    """Whether the question uses only what one "further" entry of a capability file lists."""
    attributes = question.attributes
    return (
        question.operation == further["operation"]
        and question.profile in (None, *further.get("profiles", PROFILES))
        and set(question.operands) <= set(further["operands"])
        and question.destination in further["results"]
        and attributes.get("rounding", "rne") in further.get("roundings", ["rne"])
        and attributes.get("scale_rule", "floor") in further.get("scale_rules", ["floor"])
        and question.options <= set(further.get("options", ()))
    )


@dataclass(frozen=True)
class Selection:
    """With no classes and nothing further, every case of the level and profile is asked."""

    level: str = "default"
    profile: str | None = None
    classes: tuple[str, ...] = ()
    further: tuple[Mapping[str, Any], ...] = ()
    ids: tuple[str, ...] = ()
    """Shell-style patterns."""

    @property
    def is_claim(self) -> bool:
        """Whether the user has said that the target does all of these cases."""
        return bool(self.classes or self.further)

    def covers(self, question: Question, standard: str) -> bool:
        """Whether the question has the profile, and belongs to what is claimed."""
        if self.profile is not None and question.profile != self.profile:
            return False
        return (
            not self.is_claim
            or any(name in self.classes for name in classes_of(question, standard))
            or any(is_within(question, further) for further in self.further)
        )

    def cases(self, suite: Suite) -> list[Case]:
        """The selected cases of the suite, in order. There is at least one."""
        chosen = [
            case
            for case in suite.cases(smoke_only=self.level == "smoke")
            if self.covers(case.question, suite.standard)
            and (not self.ids or any(fnmatchcase(case.id, id) for id in self.ids))
        ]
        if not chosen:
            raise InputError(
                "no case meets this choice of level, profile, class and id: check the id, and "
                "note that the unit classes are all in the profile blocked"
            )
        for further in self.further if self.level == "default" and not self.ids else ():
            if not any(is_within(case.question, further) for case in chosen):
                raise InputError(
                    f"no case tests the further entry {dict(further)}: check its names and list "
                    "the options that it takes, or remove it"
                )
        return chosen

    def to_json(self) -> dict[str, Any]:
        """The form in which results and bundles record it."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
        }


def select(
    level: str = "default",
    profile: str | None = None,
    classes: Iterable[str] | None = None,
    further: Iterable[Mapping[str, Any]] | None = None,
    ids: Iterable[str] | None = None,
) -> Selection:
    """A checked selection, from the command line's options or from `Selection.to_json`."""
    names = [name.strip() for given in classes or () for name in given.split(",")]
    return Selection(
        choice(level, LEVELS, "the level"),
        None if profile is None else choice(profile, PROFILES, "the profile"),
        tuple(dict.fromkeys(choice(name, tuple(CLASSES), "a class") for name in names)),
        tuple(further or ()),
        tuple(ids or ()),
    )
