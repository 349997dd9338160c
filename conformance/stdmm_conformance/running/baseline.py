"""Setting a run beside an earlier one, so that CI fails only on what is new."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stdmm_conformance.files.text import counted
from stdmm_conformance.running.evidence import REFUSED, RIGHT, WRONG, Evidence
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.results import recheck
from stdmm_conformance.running.runner import Outcome
from stdmm_conformance.running.verdict import Verdict
from stdmm_conformance.system import status

MAX_LISTED = 20


def read_baseline(path: Path | None, suite: Path | None) -> Run | None:
    """The run in a results file, judged afresh. It may be of another published suite."""
    return None if path is None else recheck(path, suite if suite and suite.is_dir() else None)[0]


def _has_other_bits(ours: Outcome, theirs: Outcome) -> bool:
    if ours.answer is None or theirs.answer is None:
        return ours.answer is not theirs.answer
    return not all(np.array_equal(x, theirs.answer[name]) for name, x in ours.answer.items())


@dataclass(frozen=True)
class Changes:
    """The ids of the cases that stand otherwise than in the baseline."""

    new: list[str]
    unasked: list[str]
    """Those of the new failures whose cases the baseline lacks."""
    lost: list[str]
    moved: list[str]
    mended: list[str]

    @classmethod
    def between(cls, baseline: Run, run: Run) -> "Changes":
        """In a disclosure, a failure of either run is a departure from this run's model."""
        before, now = (
            Evidence(replace(baseline, claim=run.claim)).standings,
            Evidence(run).standings,
        )
        earlier = {outcome.case.id: outcome for outcome in baseline.outcomes}
        wrong = [outcome for outcome in run.outcomes if now[outcome.case.id] == WRONG]
        known = [outcome for outcome in wrong if before.get(outcome.case.id) == WRONG]
        return cls(
            new=[x.case.id for x in wrong if before.get(x.case.id) != WRONG],
            unasked=[x.case.id for x in wrong if x.case.id not in earlier],
            lost=[id for id in now if now[id] == REFUSED and before.get(id) == RIGHT],
            moved=[x.case.id for x in known if _has_other_bits(x, earlier[x.case.id])],
            mended=[id for id in now if now[id] == RIGHT and before.get(id) == WRONG],
        )

    def lines(self) -> Iterator[str]:
        """What to print after the verdict."""
        new = counted(len(self.new), "new failure")
        yield f"Against the baseline: {new}, {len(self.mended):,} mended."
        if self.unasked:
            yield (
                f"The baseline has no result for {len(self.unasked):,} of the new failures, so "
                "they may be no regression: record it again, with this suite and these options."
            )
        kinds = {
            "New": self.new,
            "Passed before, and now unsupported": self.lost,
            "Still failing, with other bits": self.moved,
            "Mended": self.mended,
        }
        for title, ids in kinds.items():
            if ids:
                yield f"{title}:"
                yield from (f"  {id}" for id in ids[:MAX_LISTED])
            if ids[MAX_LISTED:]:
                yield f"  and {len(ids) - MAX_LISTED:,} more"

    def exit_status(self, verdict: Verdict) -> int:
        """Known failures count for nothing, but a run that is not whole still does."""
        if self.new:
            return status.WRONG
        is_whole = not (verdict.gaps or self.lost or verdict.status == status.NOT_CHECKED)
        return status.PASSED if is_whole else status.NOT_CHECKED
