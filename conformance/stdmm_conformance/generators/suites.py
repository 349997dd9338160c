"""Making the files of every published suite from the families of vectors."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from stdmm_conformance.generators import families
from stdmm_conformance.suite import shipped, versions
from stdmm_conformance.suite.storage import vector_file


class Edition(NamedTuple):
    """The version of the standard that a suite tests, and its digest once it is frozen."""

    standard: str
    digest: str | None = None
    most_words: int | None = None
    """A larger output is stored as its digest."""


EDITIONS = {
    "1.0": Edition("1.0", "60f38bb5fbfbc072ea8098797281d8ef8413c52b2d4f0c3edb05d7e36f6b6960"),
    "1.1": Edition(
        "1.1", "92ae47a6dce96d264aabfae178f0e8df3d200af70a5d84bb9fa1811258fd6707", most_words=16
    ),
}
# These come first because their failures are the easiest to read.
_LEADING = ("field", "examples")


def _family(name: str) -> ModuleType:
    return importlib.import_module(f"{families.__name__}.{name}")


def _first_suite(name: str) -> str:
    return getattr(_family(name), "SINCE", "1.0")


def family_names() -> list[str]:
    """Each module of `families` makes the vector file of its name, with its function `cases`.

    It is in every suite from the one that its `SINCE` names, or from 1.0.
    """
    names = sorted(module.name for module in pkgutil.iter_modules(families.__path__))
    ordered = [*_LEADING, *(name for name in names if name not in _LEADING)]
    return sorted(ordered, key=lambda name: versions.version_key(_first_suite(name)))


def family_path(name: str) -> Path:
    """Where a family's vector file is kept: with the first suite that has it."""
    suite = _first_suite(name)
    return versions.DATA / suite / shipped.file_name(f"{name}.json", suite)


def family_text(name: str) -> str:
    """The vector file of one family."""
    cases = (replace(case, id=f"{name}/{case.id}") for case in _family(name).cases())
    edition = EDITIONS[_first_suite(name)]
    return vector_file(cases, edition.standard, edition.most_words)


def suite_files(made: Mapping[str, str]) -> dict[Path, str]:
    """The text of every file and manifest, given that of each family that has been made anew."""
    paths = {name: family_path(name) for name in family_names()}
    texts = {
        name: made.get(name) or shipped.read(path)
        for name, path in paths.items()
        if name in made or path.exists()
    }
    files = {paths[name]: text for name, text in texts.items()}
    so_far: dict[str, str] = {}
    for version, edition in EDITIONS.items():
        so_far |= {f"{name}.json": x for name, x in texts.items() if _first_suite(name) == version}
        manifest = versions.manifest_text(so_far, version, edition.standard)
        files[versions.DATA / version / versions.MANIFEST] = manifest
    return files


def thawed(files: Mapping[Path, str]) -> list[str]:
    """The frozen suites whose digest these files would change."""
    return [
        version
        for version, edition in EDITIONS.items()
        if edition.digest
        and edition.digest not in files[versions.DATA / version / versions.MANIFEST]
    ]
