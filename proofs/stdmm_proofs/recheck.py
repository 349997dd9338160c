"""Recheck exported SMT-LIB with other solvers: python -m stdmm_proofs.recheck DIR.

Bitwuzla takes the bit-vector queries, and cvc5 the rest. Install both with pip.
"""

import argparse
import re
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path


def ask_bitwuzla(text: str, seconds: int) -> str:
    import bitwuzla

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.TIME_LIMIT_PER, 1000 * seconds)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(text, True, False)
    return str(parser.bitwuzla().check_sat())


def ask_cvc5(text: str, seconds: int) -> str:
    import cvc5

    terms = cvc5.TermManager()
    solver, symbols = cvc5.Solver(terms), cvc5.SymbolManager(terms)
    solver.setOption("tlimit-per", str(1000 * seconds))
    solver.setOption("fp-exp", "true")
    parser = cvc5.InputParser(solver, symbols)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text.replace("(check-sat)", ""), "query")
    while not (command := parser.nextCommand()).isNull():
        command.invoke(solver, symbols)
    return str(solver.checkSat()).split()[0]


def recheck(path: Path, seconds: int) -> tuple[str, str]:
    """The solver's name, and whether it agrees, disagrees or does not finish."""
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        print(f"{path.name}: {error.strerror}", file=sys.stderr)
        text = ""
    status = re.search(r"\(set-info :status (sat|unsat|unknown)\)", text)
    name, ask = ("Bitwuzla", ask_bitwuzla) if "(set-logic QF_BV)" in text else ("cvc5", ask_cvc5)
    if status is None:
        return name, "unreadable"
    try:
        # Without the status, a solver that disagrees says so and does not abort.
        answer = ask(text.replace(status[0], ""), seconds)
    except Exception as error:  # Each solver raises its own classes.
        print(f"{path.name}: {error}", file=sys.stderr)
        return name, "unreadable"
    if "unknown" in (answer, status[1]):
        return name, "unfinished"
    return name, "agrees" if answer == status[1] else "DISAGREES"


def main() -> int:
    """Exit with 1 if a solver disagrees, or else with 2 if a query could not be rechecked."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="written by stdmm prove --export")
    parser.add_argument("--seconds", type=int, default=60, help="the limit for one query")
    options = parser.parse_args()
    if not (paths := sorted(options.folder.glob("*.smt2"))):
        parser.error(f"{options.folder} has no .smt2 file: run stdmm prove --export DIR first")
    if find_spec("bitwuzla") is None or find_spec("cvc5") is None:
        parser.error("the other solvers are missing: run pip install bitwuzla cvc5")
    counts: Counter[tuple[str, str]] = Counter()
    for path in paths:
        name, outcome = recheck(path, max(options.seconds, 1))
        counts[name, outcome] += 1
        if outcome != "agrees":
            print(f"{name}: {outcome}: {path.name}", flush=True)
    for (name, outcome), count in sorted(counts.items()):
        print(f"{name}: {outcome}: {count}")
    outcomes = {outcome for _, outcome in counts}
    return 1 if "DISAGREES" in outcomes else 0 if outcomes == {"agrees"} else 2


if __name__ == "__main__":
    sys.exit(main())
