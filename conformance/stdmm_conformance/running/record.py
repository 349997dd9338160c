"""The record of one run, from which its verdict and every report are made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stdmm_conformance.running.claims import Claim
from stdmm_conformance.running.runner import Outcome, run_cases
from stdmm_conformance.running.tally import Counts, Group, Tally
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.selection import Selection
from stdmm_conformance.suite.versions import Suite
from stdmm_conformance.system.interruption import Interruption
from stdmm_conformance.targets.base import Target


@dataclass
class Run:
    """Call `record` with each outcome. A selected case that gets none makes the run incomplete."""

    target: str
    suite: Suite
    claim: Claim
    environment: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Whatever keeps the run from being evidence, such as an interruption or a repeated result."""
    outcomes: list[Outcome] = field(default_factory=list)
    """Every outcome, or in a soak run the first few failures."""
    tally: Tally = field(default_factory=Tally)
    options: tuple[str, ...] = ()
    """The command-line options, beside the claim's, on which its cases and answers depend."""

    @property
    def selection(self) -> Selection:
        """Which cases its claim asks."""
        return self.claim.selection

    @property
    def groups(self) -> dict[Group, Counts]:
        """The rows to report. Where only classes are claimed, those that overlap them are noise."""
        claimed = () if self.selection.further else self.selection.classes
        return {x: n for x, n in self.tally.groups.items() if not claimed or x.scope in claimed}

    @property
    def worst_ulps(self) -> dict[str, dict[str, int]]:
        """The worst error of each function and row operation that was answered, by its group."""
        found: dict[str, dict[str, int]] = {}
        for group, counts in self.groups.items():
            if group.is_of_family and counts.elements:
                found.setdefault(group.scope, {})[group.format] = counts.worst_ulps
        return found

    def record(self, outcome: Outcome) -> None:
        """Keep and count one outcome."""
        self.outcomes.append(outcome)
        self.tally.record(outcome, self.suite.standard)

    def ask(self, target: Target, cases: Iterable[Case], fail_fast: bool) -> None:
        """Put the cases to the target, and record each outcome, until a signal stops it."""
        with Interruption() as interruption:
            for outcome in run_cases(target, cases, fail_fast):
                with interruption.deferred():
                    self.record(outcome)
        self.notes += target.notes
        self.problems += target.problems
        if interruption.happened:
            self.problems.append("The run was interrupted.")
