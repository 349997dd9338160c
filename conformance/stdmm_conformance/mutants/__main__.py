"""Rewrite the shortcuts of `stdmm mutants`, after new mutants or vectors have made it slow."""

import argparse
import json

from stdmm.files import write_atomically
from stdmm_conformance.mutants import all_mutants
from stdmm_conformance.mutants.report import scores
from stdmm_conformance.mutants.scoring import SHORTCUTS

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    found = {x.name: x.shortcuts for x in scores(list(all_mutants()), None) if x.shortcuts}
    write_atomically(SHORTCUTS, json.dumps({"version": 1, "mutants": found}, indent=1) + "\n")
