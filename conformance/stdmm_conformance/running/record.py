"""The record of one run, from which its verdict and every report are made."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from stdmm_conformance.running.runner import Outcome
from stdmm_conformance.running.tally import Counts, Group, Tally
from stdmm_conformance.suite.selection import Selection
from stdmm_conformance.suite.versions import Suite


@dataclass
class Run:
    """Call `record` with each outcome. A selected case that gets none makes the run incomplete."""

    target: str
    suite: Suite
    selection: Selection
    environment: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    implementation: str = ""
    """What the capability file says is being tested."""
    model: str | None = None
    """The TOML text of the device's published model, if it is to be checked against one."""
    problems: list[str] = field(default_factory=list)
    """Whatever keeps the run from being evidence, such as an interruption or a repeated result."""
    outcomes: list[Outcome] = field(default_factory=list)
    """Every outcome, or in a soak run the first few failures."""
    tally: Tally = field(default_factory=Tally)
    soak_options: tuple[str, ...] = ()
    """The command-line options on which a soak run's cases depend."""

    @property
    def groups(self) -> dict[Group, Counts]:
        """The rows to report. Where only classes are claimed, those that overlap them are noise."""
        claimed = () if self.selection.further else self.selection.classes
        return {x: n for x, n in self.tally.groups.items() if not claimed or x.scope in claimed}

    def record(self, outcome: Outcome) -> None:
        """Keep and count one outcome."""
        self.outcomes.append(outcome)
        self.tally.record(outcome, self.suite.standard)
