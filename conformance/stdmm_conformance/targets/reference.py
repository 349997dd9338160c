"""The target `reference`: the executable standard."""

from functools import partial

import stdmm
from stdmm_conformance.operations.question import OPERATIONS
from stdmm_conformance.targets.base import FunctionTarget, Target, TargetOptions

REFERENCE = FunctionTarget(
    {name: partial(getattr(stdmm, name), engine="reference") for name in OPERATIONS}
)


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """The reference engine."""
    return REFERENCE
