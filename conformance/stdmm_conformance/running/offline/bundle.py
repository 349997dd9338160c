"""A bundle: a folder of questions without their answers, and the index that says which they are."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stdmm import InputError
from stdmm.arrays.arguments import choice
from stdmm_conformance.files import documents
from stdmm_conformance.files.folders import new_folder
from stdmm_conformance.files.harness import copy_c_harness
from stdmm_conformance.running.claims import Claim
from stdmm_conformance.running.offline import flat, memh, tensors
from stdmm_conformance.running.offline.returned import Returned, require_size
from stdmm_conformance.running.record import Run
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.versions import Suite, suite_with_digest

FORMS = {"hex": flat, "memh": memh, "safetensors": tensors}
INDEX = "index.json"
_README = """\
This bundle holds {count:,} questions from the stdmm conformance suite, without their answers.
Their suite is version {suite.version}, with the digest
{suite.digest}.

{instructions}
Bring the results back to a machine with stdmm, and judge them, naming this folder:

    stdmm check BUNDLE {results} --json results.json --html report.html

harness/ also serves `stdmm run --target exec:./device`. harness/standard/ has the standard's
products, conversion and quantization in C, to link in place of device.c. It answers "unsupported"
to functions and row operations. The standard's annex on test vectors specifies every file.
"""


@dataclass(frozen=True)
class Bundle:
    """The cases that a claim selects from a suite, in one of `FORMS`."""

    form: str
    suite: Suite
    claim: Claim
    cases: Sequence[Case]

    @property
    def stamp(self) -> int:
        """64 bits that stand for the suite and the list of cases."""
        text = "\n".join([self.suite.digest, *(case.id for case in self.cases)])
        return int(hashlib.sha256(text.encode()).hexdigest()[:16], 16)

    def read_results(self, paths: Sequence[Path]) -> Returned:
        """What these files hold."""
        returned = Returned(self.cases)
        for path in paths:
            require_size(path)
            FORMS[self.form].read(path, returned, self.stamp)
        return returned


def _index_text(bundle: Bundle) -> str:
    stated = bundle.claim.to_json()
    index = {
        "stdmm": "bundle",
        "version": 2 if "aimed" in stated else 1,
        "standard": bundle.suite.standard,
        "suite": bundle.suite.version,
        "digest": bundle.suite.digest,
        "form": bundle.form,
        **{key: value for key, value in stated.items() if value},
        "cases": [case.id for case in bundle.cases],
    }
    return json.dumps(index, indent=1) + "\n"


def _fill(folder: Path, bundle: Bundle) -> None:
    form = FORMS[bundle.form]
    form.write(folder, bundle.cases, bundle.stamp)
    copy_c_harness(folder / "harness")
    details = {"instructions": form.INSTRUCTIONS, "results": form.RESULTS, "suite": bundle.suite}
    (folder / "README.txt").write_text(_README.format(count=len(bundle.cases), **details))
    (folder / INDEX).write_text(_index_text(bundle))


def write_bundle(folder: Path, form: str, suite: Suite, claim: Claim) -> Bundle:
    """Create the folder in one step, so that it is either whole or absent."""
    form = choice(form, tuple(FORMS), "the form")
    if claim.selection.level == "soak":
        raise InputError("the level soak has no end, so it cannot be exported: run it by pipe")
    with new_folder(folder) as draft:
        claim.require_testable(suite)
        bundle = Bundle(form, suite, claim, claim.cases(suite))
        _fill(draft, bundle)
    return bundle


def read_bundle(path: Path, given: Path | None) -> Bundle:
    """The bundle with this folder or index. Only the index is read. `given` is `--suite`."""
    path = path / INDEX if path.is_dir() else path
    index = documents.load(path, "bundle")
    suite = suite_with_digest(index["digest"], given, path)
    claim = Claim.from_json(index, path)
    cases = claim.cases(suite)
    if index["cases"] != [case.id for case in cases]:
        raise InputError(f"{path} is altered, as its cases are not its selection: export it again")
    return Bundle(index["form"], suite, claim, cases)


def judge_results(bundle: Bundle, paths: Sequence[Path], given: Claim) -> Run:
    """The run that these files record. What `given` states replaces the bundle's claim."""
    old, returned = bundle.claim, bundle.read_results(paths)
    disclosure = given if given.model_text not in (None, old.model_text) else old
    claim = Claim(
        (given if given.selection.is_claim else old).selection.respelt(),
        given.implementation or old.implementation,
        disclosure.model_text,
        disclosure.is_aimed,
        old.options,
    )
    if given.selection.is_claim:
        claim.require_testable(bundle.suite)
    problems = returned.problems(bool(claim.implementation))
    run = Run(
        f"offline:{bundle.form}",
        bundle.suite,
        claim,
        returned.environment(),
        returned.notes,
        problems,
    )
    for outcome in returned.outcomes(claim.cases(bundle.suite)):
        run.record(outcome)
    return run
