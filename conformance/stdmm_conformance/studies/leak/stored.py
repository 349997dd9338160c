"""The report as JSON."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from stdmm_conformance.files import documents
from stdmm_conformance.studies.leak.findings import Audit, Pair, ProbeResult, Report

KIND, VERSION = "leak-report", 1


def to_json(report: Report) -> str:
    """The text of the file."""
    audits = [{"verdict": audit.verdict} | asdict(audit) for audit in report.audits]
    document = {"stdmm": KIND, "version": VERSION} | vars(report) | {"audits": audits}
    return json.dumps(document, allow_nan=False) + "\n"


def _audit(entry: dict[str, Any]) -> Audit:
    probes = [
        ProbeResult(probe["place"], probe["finite"], [Pair(*pair) for pair in probe["pairs"]])
        for probe in entry["probes"]
    ]
    rows, problems = entry["differing_rows"], entry["problems"]
    return Audit(entry["target"], entry["format"], int(entry["block"]), probes, rows, problems)


def load_report(path: Path) -> Report:
    """Read a file that `to_json` wrote. Verdicts are worked out again from the findings."""
    document = documents.load(path, KIND)
    return Report(
        int(document["tokens"]),
        document["seed"],
        document["arithmetic"],
        document["demonstration"],
        list(map(_audit, document["audits"])),
    )
