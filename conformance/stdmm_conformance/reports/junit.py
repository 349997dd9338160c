"""A run as JUnit XML, for continuous-integration servers."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stdmm_conformance.files.text import printable
from stdmm_conformance.reports import wording
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import FAILED, UNSUPPORTED
from stdmm_conformance.running.verdict import Verdict
from stdmm_conformance.system.status import NOT_CHECKED


def _add_outcomes(suite: Element, run: Run) -> None:
    for outcome in run.outcomes:
        family, _, name = outcome.case.id.partition("/")
        test = SubElement(suite, "testcase", classname=family, name=name)
        if outcome.status == UNSUPPORTED:
            SubElement(test, "skipped", message=outcome.reason or "unsupported")
        elif outcome.status == FAILED:
            message = printable(outcome.reason or wording.failure_text(outcome))
            lines = (f"{label}: {text}" for label, text in wording.case_lines(outcome))
            SubElement(test, "failure", message=message).text = "\n".join(lines)


def junit_text(run: Run, verdict: Verdict) -> str:
    """One test for each case, and one that errs if the run is not whole."""
    suite = Element("testsuite", name="stdmm")
    properties = SubElement(suite, "properties")
    for name, value in (*wording.facts(run), ("verdict", verdict.name)):
        SubElement(properties, "property", name=name, value=value)
    for scope, worst in run.worst_ulps.items():
        for name, ulps in worst.items():
            SubElement(properties, "property", name=f"worst ulps: {scope} {name}", value=str(ulps))
    _add_outcomes(suite, run)
    whole = SubElement(suite, "testcase", classname="run", name="is-whole")
    if verdict.gaps or verdict.status == NOT_CHECKED:
        SubElement(whole, "error", message=printable(" ".join(verdict.gaps) or verdict.reason))
    SubElement(suite, "system-out").text = wording.summary(run.tally.total)
    totals = {
        "tests": "testcase",
        "failures": "*/failure",
        "errors": "*/error",
        "skipped": "*/skipped",
    }
    for attribute, path in totals.items():
        suite.set(attribute, str(len(suite.findall(path))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
