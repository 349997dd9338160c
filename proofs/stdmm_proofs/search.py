"""Have the solver find every witness again, and store them: python -m stdmm_proofs.search."""

import argparse
import sys

from stdmm_proofs import checking
from stdmm_proofs.query import case_name
from stdmm_proofs.registry import THEOREMS
from stdmm_proofs.witnesses import STORE, write_store


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    witnesses = []
    for lemma in (each for theorem in THEOREMS for each in checking.lemmas_of(theorem.name)):
        for case in lemma.cases if lemma.control else []:
            outcome = checking.Posed(lemma, case).search()
            if outcome.verdict != checking.HOLDS:
                print(f"{lemma.theorem} {case_name(case)}: {outcome.verdict}", file=sys.stderr)
                return 1
            _, replayed = checking.replay(lemma, case, outcome.answer.model)
            found = {"unknowns": replayed.used, "operations": replayed.shown}
            witnesses.append({"theorem": lemma.theorem, "case": case_name(case)} | found)
    write_store(STORE, witnesses)
    return 0


if __name__ == "__main__":
    sys.exit(main())
