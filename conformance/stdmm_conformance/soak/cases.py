"""Soak case number n, which depends only on n, the seed, the suite and the selection."""

from stdmm_conformance.operations.hostile import STYLES, draw
from stdmm_conformance.operations.question import Kind
from stdmm_conformance.operations.registry import operation_named
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.running.tally import Group, groups_of
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.selection import Selection
from stdmm_conformance.suite.versions import Suite
from stdmm_conformance.targets.base import EngineTarget

_FAST = EngineTarget("auto")


class SoakCases:
    """The formats and attributes are those of the selected default cases. The data are new."""

    def __init__(self, suite: Suite, selection: Selection, seed: int) -> None:
        self._seed = seed
        kinds: dict[Group, dict[str, Kind]] = {}
        templates = Selection("default", selection.profile, selection.classes, selection.further)
        for case in templates.cases(suite):
            kind = Kind.of(case.question)
            kinds.setdefault(groups_of(case.question, suite.standard)[0], {})[repr(kind)] = kind
        self._groups = [list(found.values()) for found in kinds.values()]

    def case(self, number: int) -> Case:
        """The group is drawn, and not taken in turn, so that every shard meets every format."""
        stream = Stream(f"soak/{self._seed}/{number}")
        kind = stream.choice(stream.choice(self._groups))
        longest, most = stream.choice([(8, 48), (40, 48), (72, 40), (136, 24), (1100, 6)])
        most = min(most, operation_named(kind.operation).soak_lines)
        size = stream.between(1, most), stream.between(1, most), stream.between(1, longest)
        style = stream.choice(STYLES)
        question = draw(stream, kind, size, style)
        tested = question.record.requirements[question.profile]
        fault = f"Any that random data of the style '{style}' can show."
        return Case(f"soak/{number}", (tested,), fault, question, _FAST.answer(question))
