"""The target `fast`: the tuned engines, even for requests that `auto` would not give them."""

from stdmm.engines.dispatch import always_fast
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.base import EngineTarget, Target, TargetOptions


class _AlwaysFast(EngineTarget):
    def answer(self, question: Question) -> Answer:
        with always_fast():
            return super().answer(question)


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """The engines behind `engine="auto"`."""
    return _AlwaysFast("auto")
