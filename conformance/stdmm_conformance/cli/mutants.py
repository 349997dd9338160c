"""`stdmm mutants`."""

from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from typing import Annotated

import typer

from stdmm import InputError
from stdmm_conformance.system.status import PASSED, WRONG


def command(
    names: Annotated[
        list[str] | None, typer.Argument(help="Only these mutants; * matches any text.")
    ] = None,
    verbose: Annotated[
        bool,
        typer.Option("--verbose", help="Name each catching case, and each exemption's reason."),
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, help="Worker processes. [default: one a core]")
    ] = None,
) -> None:
    """Measure the suite: it has to catch each wrong implementation wherever its fault can show."""
    from stdmm_conformance.mutants import all_mutants
    from stdmm_conformance.mutants.scoring import score

    known = all_mutants()
    chosen = [name for name in known if any(fnmatchcase(name, x) for x in names or ["*"])]
    if not chosen:
        raise InputError(f"no mutant is named {' or '.join(names or [])}: try 'window-*', or none")
    killed = caught = places = exempt = 0
    with ProcessPoolExecutor(jobs) as pool:
        for result in pool.map(score, chosen):
            count, total = len(result.caught), len(result.caught) + len(result.missed)
            print(
                f"{result.name:34} {count:3} of {total:<3} {known[result.name].fault}", flush=True
            )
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
    raise typer.Exit(PASSED if killed == len(chosen) else WRONG)
