"""What an audit finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

CAUSAL, LEAKS, DIFFERS, UNCHECKED = "causal", "leaks", "differs token by token", "not checked"


class Pair(NamedTuple):
    """Row `row` of the result changed when the later token `token` did."""

    row: int
    token: int
    change: float | None
    """The largest change, over the row's largest magnitude. None if the row became non-finite."""


@dataclass(frozen=True)
class ProbeResult:
    """The leaks that one kind of change brought out."""

    place: str
    finite: bool
    pairs: list[Pair]

    @property
    def name(self) -> str:
        """Such as "finite future V"."""
        return f"{'finite' if self.finite else 'non-finite'} {self.place}"


@dataclass
class Audit:
    """One target in one format."""

    target: str
    format: str
    block: int
    probes: list[ProbeResult] = field(default_factory=list)
    differing_rows: list[int] | None = None
    """The rows whose bits differ token by token. None if they could not be compared."""
    problems: list[str] = field(default_factory=list)
    """Why a part of the audit could not be made."""

    def heat(self, finite: bool) -> dict[tuple[int, int], float]:
        """The largest change for each leaking (row, token), under the finite probes or the rest."""
        changes: dict[tuple[int, int], float] = {}
        for probe in self.probes:
            for row, token, change in probe.pairs if probe.finite == finite else ():
                size = float("inf") if change is None else change
                changes[row, token] = max(size, changes.get((row, token), 0.0))
        return changes

    def counts(self, finite: bool) -> tuple[int, int]:
        """The number of leaking pairs inside the diagonal blocks, and beyond them."""
        pairs = self.heat(finite)
        inside = sum(row // self.block == token // self.block for row, token in pairs)
        return inside, len(pairs) - inside

    @property
    def verdict(self) -> str:
        """The outcome. A fault that was seen counts, even if another part could not be checked."""
        if any(probe.pairs for probe in self.probes):
            return LEAKS
        if self.differing_rows:
            return DIFFERS
        return UNCHECKED if self.problems or self.differing_rows is None else CAUSAL


@dataclass(frozen=True)
class Report:
    """The audits of one run."""

    tokens: int
    seed: int
    arithmetic: str
    demonstration: bool
    """Whether the targets are the default ones, of which the plain method is expected to leak."""
    audits: list[Audit]
