"""Which cases a run asks: by level, profile, class, further capability or id."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from stdmm import InputError
from stdmm.arrays.arguments import choice
from stdmm.core.formats import format_named
from stdmm.core.operation import PROFILES
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import CLASSES, is_in_class
from stdmm_conformance.suite.versions import Suite, version_key

LEVELS = ("smoke", "default", "soak")


Part = Callable[[Question], bool]
"""One class, or one further entry, as a test of whether a question belongs to it."""

_FORMAT_KEYS = ("operands", "results")
_DEFAULTS: dict[str, Any] = {
    "profiles": PROFILES,
    "roundings": ["rne"],
    "scale_rules": ["floor"],
    "options": [],
}


def _uses(question: Question) -> dict[str, set[str]]:
    """What a further entry has to list, under each of its keys, to cover the question."""
    return {
        "operands": set(question.operands),
        "results": {question.destination},
        "profiles": {question.profile} if question.profile else set(),
        "roundings": {question.attributes.get("rounding", "rne")},
        "scale_rules": {question.attributes.get("scale_rule", "floor")},
        "options": question.options,
    }


def is_within(further: Mapping[str, Any], question: Question) -> bool:
    """Whether the question uses only what one "further" entry of a capability file lists."""
    return question.operation == further["operation"] and all(
        used <= {*further.get(key, _DEFAULTS.get(key, ()))} for key, used in _uses(question).items()
    )


def _standard_spelling(name: str) -> str:
    """The name that the suite has for a format. One that names none is left as it is."""
    for named in (format_named, scaled_format_named):
        with suppress(InputError):
            return named(name).name
    return name


def _unknown_formats(further: Mapping[str, Any]) -> Iterator[str]:
    for name in (name for key in _FORMAT_KEYS for name in further[key]):
        try:
            scaled_format_named(name)
        except InputError:
            try:
                format_named(name)
            except InputError as error:
                yield f"its format {name!r:.60} ({error})"


def _untested(further: Mapping[str, Any], suite: Suite) -> Iterator[str]:
    """What the entry claims, and no case tests."""
    yield from _unknown_formats(further)
    found = [_uses(x) for x in suite.outlines if is_within(further, x)]
    if not found:
        yield "any form"
    # One's own vectors support no claim, so they need not have all that it names.
    if not found or not suite.is_published:
        return
    for key in (*_FORMAT_KEYS, "roundings", "scale_rules", "options"):
        unused = {*further.get(key, ())}.difference(*(uses[key] for uses in found))
        yield from (f"{name} among its {key}" for name in sorted(unused))
    for profile in further.get("profiles", PROFILES) if found[0]["profiles"] else ():
        tested = {x for uses in found if profile in uses["profiles"] for x in uses["operands"]}
        yield from (f"{name} under {profile}" for name in further["operands"] if name not in tested)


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

    def respelt(self) -> "Selection":
        """The same, with each format under the name that the suite has for it."""
        further = tuple(
            {**entry, **{key: list(map(_standard_spelling, entry[key])) for key in _FORMAT_KEYS}}
            for entry in self.further
        )
        return replace(self, further=further)

    def parts(self, standard: str) -> dict[str, Part]:
        """What is claimed, by name."""
        parts: dict[str, Part] = {
            name: partial(is_in_class, name, standard) for name in self.classes
        }
        for number, entry in enumerate(self.further, 1):
            parts[f"the further entry {number} ({entry['operation']})"] = partial(is_within, entry)
        return parts

    def untested(self, suite: Suite) -> list[str]:
        """A sentence for each part of the claim that has a name which the suite never tests."""
        found = [
            f"Suite {suite.version} has no class {name}: leave it out, or use a later suite."
            for name in self.classes
            if version_key(CLASSES[name].since) > version_key(suite.standard)
        ]
        for number, entry in enumerate(self.further, 1):
            if what := next(_untested(entry, suite), None):
                found.append(
                    f"In suite {suite.version}, no case tests the further entry {number} in "
                    f"{what}: check its names and list the options that it takes, or remove it."
                )
        return found

    def _covers(self, standard: str, question: Question) -> bool:
        """Whether it has the profile, and belongs to what is claimed."""
        parts = self.parts(standard).values()
        return self.profile in (None, question.profile) and (
            not parts or any(holds(question) for holds in parts)
        )

    def _names(self, id: str) -> bool:
        return not self.ids or any(fnmatchcase(id, pattern) for pattern in self.ids)

    def chosen(self, cases: Iterable[Case], standard: str) -> list[Case]:
        """Those of the cases that have the profile and an id, and belong to what is claimed."""
        return [x for x in cases if self._names(x.id) and self._covers(standard, x.question)]

    def cases(self, suite: Suite) -> list[Case]:
        """The selected cases of the suite, in order."""
        covers = partial(self._covers, suite.standard)
        return list(suite.cases(self.level == "smoke", covers, self._names))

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
