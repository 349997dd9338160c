"""`stdmm export`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm_conformance.cli import _suite_options as shared
from stdmm_conformance.files.outputs import check_outside
from stdmm_conformance.files.text import counted


def command(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="A new folder.")],
    form: Annotated[
        str, typer.Option("--form", metavar="FORM", help="hex, memh ($readmemh) or safetensors.")
    ] = "hex",
    profile: shared.Profile = None,
    classes: shared.Classes = None,
    level: shared.Level = "default",
    case_ids: shared.CaseIds = None,
    capabilities: shared.Capabilities = None,
    disclosed: shared.Disclosed = None,
    suite: shared.SuiteFolder = None,
) -> None:
    """Write the suite's inputs, without the answers, for a machine that cannot run stdmm."""
    from stdmm_conformance.running.claims import read_claim
    from stdmm_conformance.running.offline.bundle import write_bundle
    from stdmm_conformance.suite.versions import load_suite

    check_outside(bundle, [suite])
    claim = read_claim(level, profile, classes, case_ids, capabilities, disclosed)
    written = write_bundle(bundle, form, load_suite(suite), claim)
    cases = counted(len(written.cases), "case")
    print(f"Wrote {cases} to {bundle}. Its README.txt says what to do next.")
