"""What the runner needs of a target."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, code_dtype, storage_dtype
from stdmm.arrays.reading import from_codes
from stdmm.core.formats import Format
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.operations.registry import SCALAR


class TargetError(Exception):
    """The target gave no usable answer, so the case in hand fails."""


class TargetLostError(TargetError):
    """The same, and it cannot be asked again, so the run stops and keeps its results."""


@dataclass(frozen=True)
class TargetOptions:
    """How to run a target."""

    timeout: float = 60.0
    """Seconds allowed for one case."""
    as_is: bool = False
    """Leave a library's shapes and precision as a user's program meets them, rather than steer
    each product to the matrix unit that its formats name."""

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= 1e6:
            raise InputError(
                f"--timeout is {self.timeout:g}: give more than 0 and at most 1e6 seconds"
            )


class Target(ABC):
    """An implementation under test. It sees questions, never their answers."""

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self.environment = dict(environment or {})
        """The device and software versions, for reports."""
        self.notes: list[str] = []
        """What a reader of the results has to know, such as that operands were widened."""
        self.problems: list[str] = []
        """What keeps its answers from being evidence."""

    @abstractmethod
    def answer(self, question: Question) -> Answer:
        """The codes of `question.outputs()`. `NotImplementedError` means unsupported."""

    def note(self, text: str) -> None:
        """Add to `notes`, once."""
        if text not in self.notes:
            self.notes.append(text)

    def close(self) -> None:  # noqa: B027
        """Release whatever the target holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _codes(result: Any, format: Format, shape: tuple[int, int], name: str) -> Array:
    if not isinstance(result, np.ndarray | np.generic):
        raise TargetError(f"{name} is a {type(result).__name__}, not a NumPy array")
    if result.shape != shape:
        raise TargetError(f"{name} has the shape {result.shape}, not {shape}")
    if result.dtype != storage_dtype(format):
        raise TargetError(f"{name} has the dtype {result.dtype}, not {storage_dtype(format)}")
    return from_codes(np.array(result).view(code_dtype(format)), format, name).codes


def answer_from_result(result: Any, question: Question) -> Answer:
    """The codes of what a function like `stdmm`'s returned, if its shape and dtype are right."""
    outputs = question.outputs()
    if len(question.record.outputs) == 1:
        [output], [(_, shape)] = question.record.outputs.values(), outputs.values()
        # A function drops the axis that it reduces.
        if output.axes[1] == "1" and isinstance(result, np.ndarray) and result.shape == shape[:1]:
            result = result[:, None]
        return {name: _codes(result, *outputs[name], "the result") for name in outputs}
    parts = {name: getattr(result, name, None) for name in outputs}
    for name, part in parts.items():
        if question.record.outputs[name].axes == SCALAR and part is not None:
            parts[name] = np.reshape(np.asarray(part), (1, 1))
    return {name: _codes(parts[name], *outputs[name], name) for name in outputs}


class FunctionTarget(Target):
    """Python functions with the signatures of `stdmm`'s, by the name of their operation."""

    def __init__(
        self,
        functions: Mapping[str, Callable[..., Any]],
        environment: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(environment)
        self._functions = functions

    def answer(self, question: Question) -> Answer:
        if question.operation not in self._functions:
            raise NotImplementedError(f"it has no {question.operation}")
        arguments, keywords = question.call()
        result = self._functions[question.operation](*arguments, **keywords)
        return answer_from_result(result, question)


class EngineTarget(Target):
    """Our own function for each operation, on one of the engines."""

    def __init__(self, engine: str) -> None:
        super().__init__()
        self._engine = engine

    def answer(self, question: Question) -> Answer:
        arguments, keywords = question.call()
        result = question.record.function(*arguments, **keywords, engine=self._engine)
        return answer_from_result(result, question)
