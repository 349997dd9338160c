"""Printing a report, and writing its files."""

from pathlib import Path

from stdmm_conformance.files.outputs import Paths, check_outputs, write_report
from stdmm_conformance.studies.mismatch.report import Report, to_json, to_text
from stdmm_conformance.system.extras import require_extra


def publish(report: Report, json_path: Path | None, html_path: Path | None) -> None:
    """Print the table, and write the files that were asked for."""
    print(to_text(report))
    if json_path is not None:
        write_report(json_path, to_json(report))
    if html_path is not None:
        from stdmm_conformance.studies.mismatch.page import to_html

        write_report(html_path, to_html(report))


def check_destinations(json_path: Path | None, html_path: Path | None, folders: Paths = ()) -> None:
    """Refuse before minutes of work what could not be written after them."""
    if html_path is not None:
        require_extra("torch", "the HTML page", "matplotlib")
    check_outputs((json_path, html_path), folders)
