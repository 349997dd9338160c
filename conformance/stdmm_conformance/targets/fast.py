"""The target `fast`: the tuned engines, even for requests that `auto` would not give them."""

import stdmm
from stdmm.engines.dispatch import always_fast
from stdmm_conformance.operations.question import OPERATIONS
from stdmm_conformance.targets.base import FunctionTarget, Target, TargetOptions


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """The engines behind `engine="auto"`."""
    return FunctionTarget({name: always_fast()(getattr(stdmm, name)) for name in OPERATIONS})
