"""A suite: vector files, and the manifest that holds their digests."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stdmm import STANDARD_VERSION, InputError
from stdmm_conformance.files import documents
from stdmm_conformance.files.text import read_text
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.storage import case_from_json

SUITE_VERSION = "1.0"
SHIPPED = Path(__file__).parent / "data" / "1.0"
MANIFEST = "manifest.json"


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _digest(file_digests: Mapping[str, str]) -> str:
    """The digest of what `sha256sum` prints for the files, in the manifest's order."""
    return _sha256("".join(f"{digest}  {name}\n" for name, digest in file_digests.items()))


def manifest_text(texts: Mapping[str, str]) -> str:
    """The manifest of vector files with these names and contents."""
    digests = {name: _sha256(text) for name, text in texts.items()}
    manifest = {
        "stdmm": "manifest",
        "version": 1,
        "standard": STANDARD_VERSION,
        "suite": SUITE_VERSION,
        "digest": _digest(digests),
        "files": digests,
    }
    return json.dumps(manifest, indent=1) + "\n"


def suite_digest() -> str:
    """The digest of the shipped suite, which a claim names."""
    return str(json.loads((SHIPPED / MANIFEST).read_text(encoding="utf-8"))["digest"])


@dataclass(frozen=True)
class Suite:
    """Cases as they are stored, in order, each with the name of its file."""

    standard: str
    version: str
    digest: str
    stored: tuple[tuple[str, Mapping[str, Any]], ...]
    _expanded: dict[str, Case] = field(default_factory=dict, repr=False, compare=False)

    def cases(self, smoke_only: bool = False) -> Iterator[Case]:
        """The cases, with their operands expanded."""
        for name, stored in self.stored:
            if stored["level"] == "smoke" or not smoke_only:
                if stored["id"] not in self._expanded:
                    self._expanded[stored["id"]] = case_from_json(stored, name)
                yield self._expanded[stored["id"]]


def _vector_file(path: Path, digest: str, published: bool) -> list[Mapping[str, Any]]:
    text = read_text(path)
    if _sha256(text) != digest.lower():
        raise InputError(
            f"{path} is truncated or altered, as its SHA-256 is not the manifest's: "
            "copy the suite again, or reinstall stdmm"
        )
    document = documents.parse(text, "vectors", str(path))
    # The published files are checked against the schema by the tests, and pinned by the digest.
    if not published:
        documents.validate(document, "vectors", str(path))
    return list(document["cases"])


def load_suite(folder: Path = SHIPPED) -> Suite:
    """The suite in this folder, once every digest has been checked."""
    manifest = documents.load(folder / MANIFEST, "manifest", limit=1 << 20)
    digest = _digest({name: sha.lower() for name, sha in manifest["files"].items()})
    if digest != manifest["digest"].lower():
        raise InputError(
            f"{folder / MANIFEST} is altered, as its digest is not that of its list of files: "
            "copy the suite again, or reinstall stdmm"
        )
    stored = tuple(
        (name, case)
        for name, sha in manifest["files"].items()
        for case in _vector_file(folder / name, sha, digest == suite_digest())
    )
    if len({case["id"] for _, case in stored}) != len(stored):
        raise InputError(f"{folder} holds two cases with one id: give each its own")
    return Suite(manifest["standard"], manifest["suite"], digest, stored)
