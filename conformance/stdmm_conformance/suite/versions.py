"""A suite is vector files, and a manifest of their digests. Several suites are published."""

import gc
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from stdmm import InputError
from stdmm_conformance.files import documents
from stdmm_conformance.files.terminal import tell
from stdmm_conformance.files.text import read_text
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite import shipped
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_conformance.suite.storage import case_from_json, outline, outline_key

DATA = Path(__file__).parent / "data"
"""A folder for each published suite, with its manifest and the files that no earlier one has."""
MANIFEST = "manifest.json"
Wanted = Callable[[Question], bool]
_RESTORE = "copy the suite again, or reinstall stdmm"
_parsed: dict[str, list[dict[str, Any]]] = {}
"""The cases of each vector file that has been read, by its digest. Suites share files."""


@cache
def version_key(version: str) -> tuple[int, ...]:
    """A version such as "1.10", in a form that sorts rightly."""
    return tuple(map(int, version.split(".")))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _digest(file_digests: Mapping[str, str]) -> str:
    """The digest of what `sha256sum` prints for the files, in the manifest's order."""
    return _sha256("".join(f"{digest}  {name}\n" for name, digest in file_digests.items()))


def manifest_text(texts: Mapping[str, str], version: str, standard: str) -> str:
    """The manifest of vector files with these names and contents."""
    digests = {name: _sha256(text) for name, text in texts.items()}
    manifest = {
        "stdmm": "manifest",
        "version": 1,
        "standard": standard,
        "suite": version,
        "digest": _digest(digests),
        "files": digests,
    }
    return json.dumps(manifest, indent=1) + "\n"


def published() -> dict[str, dict[str, Any]]:
    """The manifest of each published suite, by version, from the first to the latest."""
    paths = sorted(DATA.glob(f"*/{MANIFEST}"), key=lambda path: version_key(path.parent.name))
    return {path.parent.name: json.loads(read_text(path)) for path in paths}


@cache
def _expanded(file_digest: str) -> dict[str, Case]:
    """The cases of one file that have been expanded so far, for every suite that shares it."""
    return {}


@dataclass(frozen=True)
class Suite:
    """Cases as they are stored, in order, each with the name of its file."""

    standard: str
    version: str
    digest: str
    files: Mapping[str, Path]
    file_digests: Mapping[str, str]
    stored: tuple[tuple[str, Mapping[str, Any]], ...]
    source: str | None = None
    """What `--suite` needs in order to find it again. The latest published suite needs nothing."""

    @property
    def is_published(self) -> bool:
        """Whether its results can support a claim."""
        identities = ((x["digest"], x["suite"], x["standard"]) for x in published().values())
        return (self.digest, self.version, self.standard) in identities

    @cached_property
    def _outlines(self) -> list[Question]:
        shared = cache(outline)
        with _uncollected():
            return [shared(outline_key(stored)) for _, stored in self.stored]

    @cached_property
    def outlines(self) -> list[Question]:
        """Each kind of question once, without data: enough to tell its classes and claims."""
        return list({id(x): x for x in self._outlines}.values())

    def _entries(self, wanted: Wanted | None) -> Iterator[tuple[str, Mapping[str, Any]]]:
        chosen = {id(x) for x in self.outlines if wanted is None or wanted(x)}
        return compress(self.stored, (id(x) in chosen for x in self._outlines))

    def ids(self, wanted: Wanted) -> list[str]:
        """Those of the cases whose outline is wanted."""
        return [stored["id"] for _, stored in self._entries(wanted)]

    def cases(
        self,
        smoke_only: bool = False,
        wanted: Wanted | None = None,
        named: Callable[[str], bool] | None = None,
    ) -> Iterator[Case]:
        """The cases whose outline is `wanted` and whose id is `named`. Only these are expanded."""
        for name, stored in self._entries(wanted):
            is_in_level = stored["level"] == "smoke" or not smoke_only
            if is_in_level and (named is None or named(stored["id"])):
                expanded = _expanded(self.file_digests[name])
                if stored["id"] not in expanded:
                    expanded[stored["id"]] = case_from_json(stored, name)
                yield expanded[stored["id"]]


@contextmanager
def _uncollected() -> Iterator[None]:
    """A suite is a million objects with no cycle. Looking for one would triple the time to read."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _stored_cases(path: Path, digest: str, is_shipped: bool) -> list[dict[str, Any]]:
    text = shipped.read(path)
    if _sha256(text) != digest:
        raise InputError(
            f"{path} is truncated or altered, as its SHA-256 is not the manifest's: {_RESTORE}"
        )
    if digest not in _parsed:
        # The tests hold the published files to the schema, and their digests pin them.
        document = json.loads(text) if is_shipped else documents.loads(text, "vectors", str(path))
        _parsed[digest] = cases = document["cases"]
        if unknown := {id for case in cases for id in case["requirements"]} - REQUIREMENTS.keys():
            listed = f"{', '.join(sorted(unknown)):.200}"
            tell(path, f"the standard has no requirement {listed}: check the spelling", True)
    return _parsed[digest]


@_uncollected()
def _read_folder(folder: Path) -> Suite:
    manifest = documents.load(folder / MANIFEST, "manifest", limit=1 << 20)
    digests = {name: digest.lower() for name, digest in manifest["files"].items()}
    if _digest(digests) != manifest["digest"].lower():
        raise InputError(
            f"{folder / MANIFEST} is altered, as its digest is not that of its list of files: "
            f"{_RESTORE}"
        )
    in_package = {
        (name, digest): DATA / version / shipped.file_name(name, version)
        for version, known in reversed(published().items())
        for name, digest in known["files"].items()
    }
    files, stored = {}, []
    for name, digest in digests.items():
        path = folder / name
        files[name] = path = path if path.exists() else in_package.get((name, digest), path)
        cases = _stored_cases(path, digest, (name, digest) in in_package)
        stored += [(name, case) for case in cases]
    if len({case["id"] for _, case in stored}) != len(stored):
        raise InputError(f"{folder} holds two cases with one id: give each its own")
    versions = manifest["standard"], manifest["suite"]
    return Suite(*versions, _digest(digests), files, digests, tuple(stored), str(folder))


@cache
def _sourced(folder: Path, source: str | None) -> Suite:
    return replace(_read_folder(folder), source=source)


def _published_suite(version: str) -> Suite:
    is_latest = version == list(published())[-1]
    return _sourced(DATA / version, None if is_latest else version)


def load_suite(source: Path | None = None) -> Suite:
    """The suite in a folder, the published one with this version, or else the latest."""
    if source is not None and (source.is_dir() or str(source) not in published()):
        return _read_folder(source)
    return _published_suite(str(source or list(published())[-1]))


def suite_with_digest(digest: str, given: Path | None, asker: Path) -> Suite:
    """The suite that the file `asker` names: the one that `--suite` gave, or a published one."""
    digest = digest.lower()
    versions = {manifest["digest"]: version for version, manifest in published().items()}
    if given is None and digest in versions:
        return _published_suite(versions[digest])
    if given is not None and (suite := load_suite(given)).digest == digest:
        return suite
    raise InputError(
        f"{asker} was made with the suite whose digest is {digest}, which is not "
        f"{given or 'published in this release'}: name that suite's folder with --suite"
        f"{'' if given else ', or upgrade stdmm'}"
    )
