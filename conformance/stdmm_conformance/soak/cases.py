"""Soak case number n, which depends only on n, the seed, the suite and the claim."""

from dataclasses import replace

from stdmm import InputError
from stdmm_conformance.generators.hard.soaking import hard_question
from stdmm_conformance.operations.hostile import STYLES, draw
from stdmm_conformance.operations.question import Answer, Kind, Question
from stdmm_conformance.operations.registry import operation_named
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.running.aimed import aimed_question
from stdmm_conformance.running.claims import Claim
from stdmm_conformance.running.disclosure import model_answer
from stdmm_conformance.running.tally import Group, groups_of
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import CLASSES
from stdmm_conformance.suite.versions import Suite
from stdmm_conformance.targets.base import EngineTarget


class SoakCases:
    """The formats and attributes are those of the selected default cases. The data are new."""

    def __init__(self, suite: Suite, claim: Claim, seed: int) -> None:
        self._seed, self._model = seed, claim.model
        selection = replace(claim.selection, level="default", ids=())
        # The cases of a suite of standard 1.0 never change, so the later kinds are not for it.
        self._has_hard_kinds = suite.standard != "1.0"
        kinds: dict[Group, dict[str, Kind]] = {}
        for case in selection.cases(suite):
            kind = Kind.of(case.question, keep_single=self._has_hard_kinds)
            group, family = groups_of(case.question, suite.standard)[0], case.question.record.family
            if family:
                # They are many, so a class of them is drawn as often as one format of a product.
                group = Group(group.scope if group.scope in CLASSES else family, "", "")
            kinds.setdefault(group, {})[repr(kind)] = kind
        if not kinds:
            raise InputError("the soak's claim selects no case: restore its file")
        self._groups = [list(found.values()) for found in kinds.values()]
        self._forms = [x for x in claim.forms(suite) if selection.profile in (None, x.profile)]

    def expected(self, question: Question, engine: str = "auto") -> Answer:
        """The model's answer, if there is a model and it has one, or else the standard's."""
        modelled = self._model and model_answer(self._model, question, engine)
        return modelled or EngineTarget(engine).answer(question)

    def _draw(self, stream: Stream) -> tuple[Question, str]:
        """The group is drawn, and not taken in turn, so that every shard meets every format."""
        if self._forms and stream.between(0, 1):
            form = stream.choice(self._forms)
            return aimed_question(form, f"soak/{stream.word()}", stream.word()), "aimed"
        kind = stream.choice(stream.choice(self._groups))
        if self._has_hard_kinds and stream.between(0, 1) and (hard := hard_question(stream, kind)):
            return hard
        longest, most = stream.choice([(8, 48), (40, 48), (72, 40), (136, 24), (1100, 6)])
        most = min(most, operation_named(kind.operation).soak_lines)
        size = stream.between(1, most), stream.between(1, most), stream.between(1, longest)
        style = stream.choice(STYLES)
        return draw(stream, kind, size, style), style

    def case(self, number: int) -> Case:
        """The case with this number."""
        question, style = self._draw(Stream(f"soak/{self._seed}/{number}"))
        tested = question.record.requirements[question.profile]
        fault = f"Any that random data of the style '{style}' can show."
        return Case(f"soak/{number}", (tested,), fault, question, self.expected(question))
