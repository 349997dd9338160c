"""Checking one case of one lemma."""

import importlib
from typing import Any, NamedTuple

import stdmm.core.causal
from stdmm_proofs import solver
from stdmm_proofs.query import LEMMAS, THEORIES, Lemma, Query
from stdmm_proofs.symbolic.loader import Core
from stdmm_proofs.symbolic.paths import all_of, any_of, formula, no

HOLDS, REFUTED, UNKNOWN = "holds", "refuted", "unknown"
VACUOUS, BLIND, NO_WITNESS = "vacuous", "control not caught", "no witness"


class Outcome(NamedTuple):
    """A verdict, with the SMT-LIB `script` that was solved and the `answer` to recheck."""

    verdict: str
    script: str
    answer: solver.Answer


def lemmas() -> dict[str, Lemma]:
    """Every lemma by name, each after those that it can use."""
    importlib.import_module("stdmm_proofs.lemmas")
    return LEMMAS


def lemmas_of(theorem: str) -> list[Lemma]:
    return [lemma for lemma in lemmas().values() if lemma.theorem == theorem]


class Posed:
    """A lemma's case, run on the core with these edits, and ready for the solver."""

    def __init__(self, lemma: Lemma, case: tuple[Any, ...], *edits: Any) -> None:
        self.lemma, self.case = lemma, case
        self.query = query = Query(Core(*edits, any_length=lemma.logic == THEORIES), lemma.logic)
        with query.execution:
            self.claim = lemma.claim(query, *case)
        self.raises = any_of(query.execution.faults)
        self.is_broken = no(self.claim) | self.raises
        facts = {fact.ast.value: fact for fact in query.execution.facts}
        self._given = [*facts.values(), formula(all_of(query.assumptions))]

    def find(self, goal: Any, if_sat: str, if_unsat: str) -> Outcome:
        """Ask for an example of the goal."""
        text = solver.script([*self._given, formula(goal)], self.lemma.logic)
        answer = solver.solve(text, self.lemma.logic)
        return Outcome({"sat": if_sat, "unsat": if_unsat}.get(answer.status, UNKNOWN), text, answer)

    def refute(self) -> Outcome:
        """Look for a way in which the core raises or the claim is false."""
        return self.find(self.is_broken, REFUTED, HOLDS)

    def prove(self) -> Outcome:
        """The hypotheses can be met, and then the core neither raises nor breaks the claim."""
        possible = self.find(True, HOLDS, VACUOUS)
        return self.refute() if possible.verdict == HOLDS else possible

    def search(self) -> Outcome:
        """The solver finds a witness, and the reference agrees that it is one."""
        found = self.find(self.claim & no(self.raises), HOLDS, NO_WITNESS)
        if found.verdict == HOLDS and not replay(self.lemma, self.case, found.answer.model)[0]:
            return found._replace(verdict=NO_WITNESS)
        return found

    def check(self) -> Outcome:
        return self.search() if self.lemma.control else self.prove()


class Replay:
    """Stands in for a `Query`, with a Python integer for each unknown."""

    def __init__(self, core: Any, unknowns: dict[str, int]) -> None:
        self.core, self._unknowns = core, unknowns
        self.used: dict[str, int] = {}
        self.shown: list[dict[str, Any]] = []

    def integer(self, name: str, low: int, high: int) -> int:
        # The solver leaves out an unknown whose value does not matter.
        self.used[name] = self._unknowns.get(name, low)
        if not low <= self.used[name] <= high:
            raise ValueError(f"{name} is not from {low} to {high}")
        return self.used[name]

    def show(self, operation: str, **inputs: Any) -> None:
        self.shown.append({"operation": operation} | inputs)


def replay(
    lemma: Lemma, case: tuple[Any, ...], unknowns: dict[str, int], core: Any = stdmm.core
) -> tuple[bool, Replay]:
    """Whether these are a witness, on the reference itself unless another core is given."""
    replayed = Replay(core, unknowns)
    return lemma.claim(replayed, *case) is True, replayed
