"""A survey in two halves, for a machine that cannot run stdmm: a bundle out, and results back."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from stdmm import InputError
from stdmm.arrays.arguments import choice
from stdmm.arrays.codes import code_dtype
from stdmm_conformance.files import documents
from stdmm_conformance.files.folders import new_folder
from stdmm_conformance.files.harness import copy_c_harness
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.running.offline.bundle import FORMS, INDEX
from stdmm_conformance.running.offline.returned import Returned, require_size
from stdmm_conformance.suite.case import Case
from stdmm_conformance.survey import accuracy
from stdmm_conformance.survey.asking import asker, greeting
from stdmm_conformance.survey.columns import Column, forms
from stdmm_conformance.survey.procedure import Document, Survey
from stdmm_conformance.survey.properties import PROPERTIES
from stdmm_conformance.survey.sizes import SIZES, Size

MAX_CODES = 1 << 26
"""The most operands in one bundle, all of which are held in memory."""
_README = """\
This bundle holds the {count:,} products of a stdmm survey.

{instructions}
Bring the results back to a machine with stdmm, and name this folder:

    stdmm survey --bundle BUNDLE --results {results} --html survey.html
"""


def _cases(columns: Sequence[Column], size: Size) -> list[Case]:
    """Every question that a survey of these columns may ask, under the id that it will use."""
    cases: list[Case] = []

    def record(id: str, question: Question) -> Answer:
        cases.append(Case(id, (), "", question, {}))
        result, shape = question.outputs()["d"]
        return {"d": np.zeros(shape, code_dtype(result))}

    for column in columns:
        asker(record, column, size, "greeting")(greeting())
        for name, property in PROPERTIES.items():
            ask = asker(record, column, size, name)
            for product in (x for trial in property.trials(column, size) for x in trial.products):
                ask(product)
        accuracy.width(column, size, asker(record, column, size, "width"))
        accuracy.ask_curve(column, size, asker(record, column, size, "error"))
        if sum(map(np.size, _inputs(cases))) > MAX_CODES:
            raise InputError(
                f"the bundle would hold over {MAX_CODES:,} operands: name fewer formats with "
                "--format, or a smaller --size"
            )
    return cases


def _inputs(cases: Sequence[Case]) -> Iterator[np.ndarray]:
    return (tensor.codes for case in cases for tensor in case.question.inputs.values())


def _digest(cases: Sequence[Case]) -> str:
    digest = hashlib.sha256("\n".join(case.id for case in cases).encode())
    for codes in _inputs(cases):
        digest.update(codes.astype(codes.dtype.newbyteorder("<")).tobytes())
    return digest.hexdigest()


def export(folder: Path, form: str, columns: Sequence[Column], is_named: bool, size: Size) -> int:
    """Write the bundle, whole or not at all, and return its number of products."""
    form = choice(form, tuple(FORMS), "the form")
    with new_folder(folder) as draft:
        cases, writer = _cases(columns, size), FORMS[form]
        digest = _digest(cases)
        writer.write(draft, cases, int(digest[:16], 16))
        copy_c_harness(draft / "harness")
        details = {"instructions": writer.INSTRUCTIONS, "results": writer.RESULTS}
        (draft / "README.txt").write_text(_README.format(count=len(cases), **details))
        index = {"stdmm": "survey-bundle", "version": 1, "form": form, "digest": digest}
        index |= {"size": size.name, "named": is_named}
        index["formats"] = [
            {"format": x.name, "result": x.result.name, "profile": x.profile} for x in columns
        ]
        (draft / INDEX).write_text(json.dumps(index, indent=1) + "\n")
    return len(cases)


def judge(bundle: Path, results: Sequence[Path]) -> Document:
    """The survey that these files record. Of the bundle, only the index is read."""
    path = bundle / INDEX if bundle.is_dir() else bundle
    index = documents.load(path, "survey-bundle")
    columns = [
        forms(x["format"], None if x["result"] == "int32" else x["result"], x["profile"])[0]
        for x in index["formats"]
    ]
    size = SIZES[index["size"]]
    cases = _cases(columns, size)
    if _digest(cases) != index["digest"].lower():
        raise InputError(f"{path} is altered, or another release wrote it: export it again")
    returned = Returned(cases)
    for file in results:
        require_size(file)
        FORMS[index["form"]].read(file, returned, int(index["digest"][:16], 16))
    environment, name = returned.environment(), f"offline:{index['form']}"
    survey = Survey(name, "offline", lambda id, _: returned.answer(id), can_be_asked_again=False)
    survey.problems += returned.problems(is_named=False)
    survey.cover([[column] for column in columns], index["named"], size)
    return survey.document(environment, returned.notes)
