"""Printing a report, and writing its files."""

from importlib.util import find_spec
from pathlib import Path

from stdmm import InputError
from stdmm_conformance.files.outputs import Paths, check_outputs, write_report
from stdmm_conformance.studies.mismatch.report import Report, to_json, to_text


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
    if html_path is not None and find_spec("matplotlib") is None:
        raise InputError("the HTML page needs matplotlib, which is not installed: pip install it")
    check_outputs((json_path, html_path), folders)
