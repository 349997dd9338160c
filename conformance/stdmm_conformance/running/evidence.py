"""The one rule for evidence, which conformance and disclosure share.

Each part of a claim needs an exact set of cases. It is supported only if every one of them was
answered rightly: as the standard says, or in a disclosure as the model does.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from stdmm.devices import Model
from stdmm_conformance.running.disclosure import is_explained, model_answer
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import FAILED, PASSED, UNSUPPORTED, Outcome
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import CLASSES, is_in_class

RIGHT, WRONG, REFUSED, MISSING = "right", "wrong", "refused", "missing"
MODELLED = "all that the model covers"
"""The part that a disclosure has where it names no other."""


@dataclass
class Account:
    """The ids of the cases that one part needs, by what became of them."""

    ids: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    departures: int = 0
    """How many of the answers are not the standard's."""

    @property
    def size(self) -> int:
        """How many cases it needs."""
        return sum(map(len, self.ids.values()))

    @property
    def is_whole(self) -> bool:
        """Whether it needs some cases, and each was answered rightly."""
        return 0 < self.size == len(self.ids[RIGHT])


class Evidence:
    """How a run's answers stand to what was asked, and to each part of its claim and each class."""

    def __init__(self, run: Run) -> None:
        self._run = run
        # A device that gives the standard's answers conforms, whatever model was named. But a
        # case that is picked by its id may be one on which only the model is wrong.
        is_picked = run.claim.is_aimed and run.selection.ids and run.selection.level != "soak"
        self.model = run.claim.model if run.tally.total.failed or is_picked else None
        self._statuses = {outcome.case.id: outcome.status for outcome in run.outcomes}
        self.standings = {outcome.case.id: self._standing(outcome) for outcome in run.outcomes}

    def _standing(self, outcome: Outcome) -> str:
        if outcome.status == UNSUPPORTED:
            return REFUSED
        is_right = is_explained(outcome, self.model) if self.model else outcome.status == PASSED
        return RIGHT if is_right else WRONG

    def account(self, ids: Iterable[str]) -> Account:
        """What became of the cases with these ids."""
        found = Account()
        for id in ids:
            found.ids[self.standings.get(id, MISSING)].append(id)
            found.departures += self._statuses.get(id) == FAILED
        return found

    def parts(self) -> dict[str, Account]:
        """The account of each class and each further entry, by name."""
        standard, selection = self._run.suite.standard, self._run.selection
        # Leaving out a profile makes no part smaller.
        suite, aimed = self._run.suite, self._run.claim.aimed_cases(self._run.suite)
        # Where only classes are claimed, those that overlap them play no part.
        unclaimed = () if selection.classes and not selection.further else CLASSES
        parts = {
            name: partial(is_in_class, name, standard) for name in unclaimed
        } | selection.parts(standard)
        found = {
            name: self.account([*suite.ids(holds), *(x.id for x in aimed if holds(x.question))])
            for name, holds in parts.items()
        }
        if self.model is not None and not selection.is_claim:
            needed = self._modelled([*suite.cases(), *aimed], self.model)
            found[MODELLED] = self.account(x.id for x in needed)
        return found

    def _modelled(self, cases: Iterable[Case], model: Model) -> Iterator[Case]:
        """The answered cases, up to the first that the model covers and the target left out.

        That one settles that the part is not whole, and to find the rest would take minutes.
        """
        for case in cases:
            if self.standings.get(case.id) in (RIGHT, WRONG):
                yield case
            elif model_answer(model, case.question) is not None:
                yield case
                return
