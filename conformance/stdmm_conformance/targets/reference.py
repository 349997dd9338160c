"""The target `reference`: the executable standard."""

from stdmm_conformance.targets.base import EngineTarget, Target, TargetOptions

REFERENCE = EngineTarget("reference")


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """The reference engine."""
    return REFERENCE
