"""Mutate the core, and see whether the theorems notice: python -m stdmm_proofs.measure.

It exits with 1 if a mutant is neither killed nor explained, or if an explained one is killed.
"""

import argparse
import json
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Any

from stdmm_proofs import checking, mutants, probes, solver
from stdmm_proofs.mutants.listing import Mutant, core_digest
from stdmm_proofs.mutants.survivors import StaleError
from stdmm_proofs.query import Lemma, case_name
from stdmm_proofs.registry import THEOREMS
from stdmm_proofs.symbolic.loader import Core

REFUTED, RAISES, SURVIVED, UNDECIDED = "refuted", "raises", "survived", "undecided"
VERSION = 1
# A mutant gets a short time. The core itself gets as long as in `stdmm prove`.
_CPU_SECONDS, _PROOF_SECONDS = 10, solver.CPU_SECONDS
# A lemma that runs none of the core reads these only to draw its unknowns.
_TAGS = {"FINITE", "INFINITE", "NOT_A_NUMBER", "ZERO", "ONE"}
_last_killer: dict[str, tuple[str, str]] = {}


@cache
def _reach() -> list[tuple[Lemma, Core]]:
    """Each lemma that runs or reads the core, with the copy that noted what it reached."""
    wanted = {theorem.name for theorem in THEOREMS if theorem.group == "refinement"}
    stated = (x for x in checking.lemmas().values() if x.theorem in wanted - {"encoding-packing"})
    posed = ((lemma, checking.Posed(lemma, lemma.cases[0]).query.core) for lemma in stated)
    return [(lemma, core) for lemma, core in posed if core.ran or core.mentioned - _TAGS]


def _format_data(core: Core) -> dict[str, Any]:
    """All that `formats` gives the rest of the core."""
    derived = "sign_mask", "least_exponent", "has_negative_zero"
    return {
        name: (astuple(format), *(getattr(format, key) for key in derived))
        for name, format in core.formats.FORMATS.items()
    }


def _candidates(mutant: Mutant) -> list[tuple[Lemma, tuple[Any, ...]]]:
    """The cases that reach the edit, the likeliest to refute it first."""
    if mutant.module == "formats":
        old, new = _format_data(Core()), _format_data(Core(mutant))
        kept = {name for name in old if old[name] == new.get(name)}
        reaching = [x for x, core in _reach() if len(kept) < len(old) or not core.ran]
    else:
        function, name = f"{mutant.module}.{mutant.scope}", mutant.scope.partition(".")[0]
        is_read = mutant.needs_import or mutant.module == "scaling"
        reaching = [
            x for x, c in _reach() if function in c.ran or (is_read and name in c.mentioned)
        ]
        kept = set()
    cases = [
        (x, case)
        for x in reaching
        for case in x.cases
        if not case or case_name(case[:1]) not in kept
    ]
    last = _last_killer.get(mutant.scope)
    return sorted(
        cases,
        key=lambda pair: (
            (pair[0].name, case_name(pair[1])) != last,
            mutant.module == "formats" and pair[0].name not in ("decode", "encode"),
        ),
    )


@cache
def _holds(name: str, case: str) -> bool:
    """Whether the core itself passes. A refutation means nothing otherwise."""
    lemma = checking.lemmas()[name]
    chosen = next(each for each in lemma.cases if case_name(each) == case)
    limit, solver.CPU_SECONDS = solver.CPU_SECONDS, _PROOF_SECONDS
    try:
        return checking.Posed(lemma, chosen).refute().verdict == checking.HOLDS
    finally:
        solver.CPU_SECONDS = limit


def judge(mutant: Mutant) -> tuple[str, str]:
    """The verdict, and what gave it. Only a refutation or a real exception is a kill."""
    trouble = ""
    if raised := probes.raised_by(Core(mutant), only_import=True) if mutant.needs_import else None:
        return RAISES, repr(raised)
    for lemma, case in _candidates(mutant):
        label = f"{lemma.name} {case_name(case)}".strip()
        try:
            verdict = checking.Posed(lemma, case, mutant).refute().verdict
        except Exception as error:  # The edit may be beyond the symbolic integers in any way.
            verdict = repr(error)
        if verdict == checking.REFUTED and _holds(lemma.name, case_name(case)):
            _last_killer[mutant.scope] = lemma.name, case_name(case)
            return REFUTED, label
        if verdict != checking.HOLDS and not trouble:
            trouble = f"{label}: {verdict}"
            if raised := probes.raised_by(Core(mutant)):
                return RAISES, repr(raised)
    return (UNDECIDED, trouble) if trouble else (SURVIVED, "")


def _limit_solver() -> None:
    solver.CPU_SECONDS = _CPU_SECONDS


def _line(mutant: Mutant) -> dict[str, Any]:
    started = time.process_time()
    try:
        verdict, by = judge(mutant)
    except Exception as error:  # One mutant that breaks the measuring must not end the run.
        verdict, by = UNDECIDED, repr(error)
    found = {"id": mutant.id, "verdict": verdict, "by": by, "cpu": time.process_time() - started}
    return {"version": VERSION, "core": core_digest()} | found


def _killed_before(record: Path | None) -> dict[str, dict[str, Any]]:
    text = record.read_text(encoding="utf-8") if record and record.exists() else ""
    lines = [json.loads(line) for line in text.splitlines()]
    wanted = {(VERSION, core_digest(), verdict) for verdict in (REFUTED, RAISES)}
    return {x["id"]: x for x in lines if (x["version"], x["core"], x["verdict"]) in wanted}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the mutants with one of these in their id")
    parser.add_argument("--sample", type=int, metavar="N", help="only N of them")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument(
        "--record", type=Path, help="add each verdict to this file, and skip the kills that it has"
    )
    return parser


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    count = len(mutants.every()) if options.sample is None else max(options.sample, 0)
    names = options.names or [""]
    chosen = [x for x in mutants.sample(count, options.seed) if any(n in x.id for n in names)]
    if not chosen or not 1 <= options.jobs <= 60:
        parser.error("choose at least one mutant, such as blocked.cut, and from 1 to 60 jobs")
    try:
        reasons, lines = mutants.explained(), _killed_before(options.record)
        if options.record:
            options.record.touch()
    except StaleError as error:
        parser.error(str(error))
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"cannot keep a record in {options.record} ({error}): name a new file")
    if raised := probes.raised_by(Core()):
        parser.error(f"the core itself raises {raised!r}: run the tests")
    _reach()
    with ProcessPoolExecutor(options.jobs, initializer=_limit_solver) as pool:
        for done in as_completed([pool.submit(_line, x) for x in chosen if x.id not in lines]):
            try:
                line = done.result()
            except BrokenProcessPool:
                parser.error("a solver process died, perhaps out of memory: try --jobs 1")
            lines[line["id"]] = line
            if options.record:
                with options.record.open("a", encoding="utf-8") as record:
                    print(json.dumps(line), file=record)
    tally, is_wrong = Counter[str](), False
    for mutant in chosen:
        verdict, is_listed = lines[mutant.id]["verdict"], mutant.id in reasons
        tally["explained" if is_listed and verdict == SURVIVED else verdict] += 1
        if verdict == UNDECIDED or is_listed != (verdict == SURVIVED):
            is_wrong, note = True, ", yet listed as a survivor" if is_listed else ""
            print(f"{verdict}{note}: {mutant.id} {mutant.title} {lines[mutant.id]['by']}".rstrip())
    print(
        f"{len(chosen)} mutants: {tally[REFUTED]} refuted, {tally[RAISES]} raise, "
        f"{tally['explained']} explained, {tally[SURVIVED] + tally[UNDECIDED]} unexplained, "
        f"in {sum(lines[x.id]['cpu'] for x in chosen):.0f} s of CPU."
    )
    return int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
