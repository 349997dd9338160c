"""Scoring mutants on several processes, and printing the mutation score."""

import gc
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase

from stdmm import InputError
from stdmm_conformance.mutants import all_mutants
from stdmm_conformance.mutants.scoring import Score, prepare, score
from stdmm_conformance.system.status import PASSED, WRONG


def scores(names: Sequence[str], jobs: int | None) -> Iterator[Score]:
    """The score of each of these mutants, in order."""
    for name in names:
        prepare(name)
    # Every collection in a worker would otherwise walk the whole suite.
    with ProcessPoolExecutor(jobs, initializer=gc.freeze) as pool:
        yield from pool.map(score, names)


def show_score(names: list[str], verbose: bool, jobs: int | None) -> int:
    """Score the mutants that match these patterns, and return the exit status."""
    known = all_mutants()
    chosen = [name for name in known if any(fnmatchcase(name, x) for x in names)]
    if not chosen:
        raise InputError(f"no mutant is named {' or '.join(names)}: try 'window-*', or none")
    killed = caught = places = exempt = 0
    width = max(map(len, chosen))
    for result in scores(chosen, jobs):
        count, total = len(result.caught), len(result.caught) + len(result.missed)
        fault = known[result.name].fault
        print(f"{result.name:{width}} {count:3} of {total:<3} {fault}", flush=True)
        if result.missed:
            print(f"    MISSED in {', '.join(result.missed)}")
        for label, id in result.caught.items() if verbose else ():
            print(f"    {label}: caught by {id}")
        for label, what in result.exempt.items() if verbose else ():
            print(f"    {label}: exempt, as the fault needs {what}")
        killed += count == total > 0
        caught, places, exempt = caught + count, places + total, exempt + len(result.exempt)
    print(
        f"\nMutation score: {killed * 1000 // len(chosen) / 10:g}%. {killed} of {len(chosen)} "
        f"mutants are caught wherever they can show: in {caught:,} of {places:,} pairs of profile "
        f"and format. In {exempt:,} others the format lacks what the fault needs."
    )
    return PASSED if killed == len(chosen) else WRONG
