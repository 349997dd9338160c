"""Printing a report as its audits arrive, and writing its files."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from stdmm_conformance.files.outputs import write_report
from stdmm_conformance.studies.leak import campaign, page, stored, terminal
from stdmm_conformance.studies.leak.findings import Audit, Report


def publish(begun: Report, more: Iterable[Audit], json: Path | None, html: Path | None) -> int:
    """Publish a report with further audits added, and return the exit status."""
    report = replace(begun, audits=[])
    for audit in chain(begun.audits, more):
        print(*terminal.audit_lines(audit, report.tokens), sep="\n", flush=True)
        report.audits.append(audit)
    status, sentence = campaign.conclusion(report)
    print(*terminal.summary_lines(report), "", sentence, sep="\n")
    if json is not None:
        write_report(json, stored.to_json(report))
    if html is not None:
        write_report(html, page.to_html(report))
    return status
