"""Examining a target that can be asked, and printing each finding as it is made."""

from pathlib import Path

from stdmm.files import write_atomically
from stdmm_conformance.files.terminal import wrapped
from stdmm_conformance.hardware.setting import Setting
from stdmm_conformance.identify import procedure, report
from stdmm_conformance.system.status import NOT_CHECKED, PASSED, WRONG
from stdmm_conformance.targets.base import Target


def show_target(
    target: Target,
    name: str,
    settings: list[Setting],
    options: procedure.Options,
    toml: Path | None,
) -> int:
    """Print the findings, write the candidate to `toml`, and return the exit status."""
    outcomes = []
    for outcome in procedure.examine(target, settings, options):
        outcomes.append(outcome)
        if isinstance(outcome, procedure.Identification):
            print(*report.finding_lines(outcome), sep="\n", flush=True)
    findings = [outcome for outcome in outcomes if isinstance(outcome, procedure.Identification)]
    refusals = [outcome for outcome in outcomes if isinstance(outcome, procedure.Refusal)]
    for line in (*report.refusal_lines(refusals, not findings), *map(wrapped, target.notes)):
        print(line)
    print(wrapped(report.verdict(outcomes, options.sources)))
    model = procedure.candidate_model(findings, name)
    if toml is not None and model is not None:
        write_atomically(toml, model.to_toml())
        print(f"Wrote {toml}.")
    elif toml is not None:
        print(f"There is no instruction to write to {toml}.")
    elif not all(finding.names for finding in findings):
        print("Add --toml FILE to keep the candidate.")
    if not all(finding.is_complete for finding in findings):
        return WRONG
    return NOT_CHECKED if not findings or any(x.failed for x in refusals) else PASSED
