"""The results file: a run's raw answers, from which anyone can judge it again."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import stdmm
from stdmm import InputError
from stdmm_conformance.files import documents
from stdmm_conformance.files.text import MAX_RESULTS_BYTES, counted, printable
from stdmm_conformance.running.claims import Claim
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import FAILED, UNSUPPORTED, Outcome, judge_answer
from stdmm_conformance.running.verdict import DISCLOSED, Verdict, judge_run
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.storage import answer_from_json, answer_to_json
from stdmm_conformance.suite.versions import suite_with_digest


def header_to_json(run: Run, kind: str) -> dict[str, Any]:
    """What was tested, and against what."""
    return {
        "stdmm": kind,
        "version": 2,
        "tool": stdmm.__version__,
        "standard": run.suite.standard,
        "suite": {"version": run.suite.version, "digest": run.suite.digest},
        "target": run.target,
        "environment": dict(run.environment),
        "notes": run.notes,
        **run.claim.to_json(),
        "problems": run.problems,
    }


def run_from_header(document: Mapping[str, Any], given: Path | None, source: Path) -> Run:
    """The inverse of `header_to_json`: a run with no outcomes yet. `given` is `--suite`."""
    suite = suite_with_digest(document["suite"]["digest"], given, source)
    about = document["environment"], document["notes"], list(document.get("problems", ()))
    return Run(document["target"], suite, Claim.from_json(document, source), *about)


def outcome_to_json(outcome: Outcome) -> dict[str, Any]:
    """The answer as it was given, or the reason why there is none."""
    entry = {"id": outcome.case.id, "status": outcome.status}
    if outcome.answer is None:
        return entry | {"reason": outcome.reason}
    return entry | {"outputs": answer_to_json(outcome.answer, outcome.case.question)}


def outcome_from_json(entry: Mapping[str, Any], case: Case) -> Outcome:
    """The outcome, judged afresh. A stated status counts only where it is "unsupported"."""
    if "outputs" in entry:
        try:
            return judge_answer(case, answer_from_json(entry["outputs"], case.question))
        except InputError as error:
            return Outcome(case, FAILED, reason=printable(str(error)))
    status = UNSUPPORTED if entry["status"] == UNSUPPORTED else FAILED
    return Outcome(case, status, reason=printable(entry.get("reason", "no outputs were recorded")))


def results_text(run: Run, verdict: Verdict) -> str:
    """The file's text, with one result a line."""
    head = header_to_json(run, "results") | {
        "version": 2 if run.claim.is_aimed else 1,
        "verdict": verdict.name,
        "classes": verdict.classes,
        "totals": asdict(run.tally.total),
    }
    head |= {"worst_ulps": run.worst_ulps} if run.worst_ulps else {}
    lines = ",\n".join(json.dumps(outcome_to_json(outcome)) for outcome in run.outcomes)
    return f'{json.dumps(head, indent=1)[:-2]},\n "results": [\n{lines}\n]}}\n'


def _misstatements(
    document: Mapping[str, Any], run: Run, verdict: Verdict, wrong: list[str]
) -> list[str]:
    found = (
        [f"The stated status of {counted(len(wrong), 'case')} is false, from {wrong[0]} on."]
        if wrong
        else []
    )
    stated = document["standard"], document["suite"]["version"]
    if stated != (run.suite.standard, run.suite.version):
        found.append("The versions that it states are not those of the suite that it ran.")
    if document["verdict"] != verdict.name:
        why = " ".join(verdict.gaps) or verdict.reason
        found.append(f"It says {document['verdict']}, but its results are {verdict.name}. {why}")
        if document["selection"] != run.selection.to_json():
            found.append("Its claim spelt a format another way, so that format was not asked.")
    elif document["classes"] != verdict.classes:
        said, shown = document["classes"], verdict.classes
        name = next(name for name in said | shown if said.get(name) != shown.get(name))
        found.append(
            f"It says {said.get(name, 'nothing')} for the class {name}, but its results "
            f"there are {shown.get(name, 'absent')}."
        )
        if said.get(name) == DISCLOSED:
            found[-1] += " A class is disclosed only if every case of it has the model's answer."
    elif document["totals"] != asdict(run.tally.total):
        found.append("The totals that it states are not those of its results.")
    elif document.get("worst_ulps", {}) != run.worst_ulps:
        found.append("The worst errors that it states are not those of its results.")
    return found


def recheck(path: Path, suite: Path | None) -> tuple[Run, Verdict, list[str]]:
    """The run judged again from its raw answers, and each statement that they do not bear out."""
    document = documents.load(path, "results", MAX_RESULTS_BYTES)
    run = run_from_header(document, suite, path)
    run.claim = replace(run.claim, selection=run.selection.respelt())
    cases = {case.id: case for case in run.claim.cases(run.suite)}
    seen: set[str] = set()
    strays, wrong = [], []
    for entry in document["results"]:
        id = entry["id"].strip().lower()
        if id not in cases or id in seen:
            strays.append(entry["id"])
        if id in cases:
            seen.add(id)
            run.record(outcome_from_json(entry, cases[id]))
            wrong += [id] if run.outcomes[-1].status != entry["status"] else []
    if strays:
        run.problems.append(
            f"It has {counted(len(strays), 'repeated or unknown result')}, from {strays[0]} on."
        )
    verdict = judge_run(run)
    return run, verdict, _misstatements(document, run, verdict, wrong)
