"""Giving several commands one set of options."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from stdmm import InputError

Command = Callable[..., None]

_KEYWORDS = r"(?:[abx]|out)_format|random_bits|rounding(?==)|random_width|scale_rule|tensor_scale"


@contextmanager
def _speaking_of_flags() -> Iterator[None]:
    """The library's messages name Python arguments, which are flags here."""
    try:
        yield
    except InputError as error:
        message = re.sub(
            rf"(?<![\w/.:'])({_KEYWORDS})\b(?!\.\w)(?:='(\w+)'|=)?",
            lambda match: f"--{match[1].replace('_', '-')} {match[2] or ''}".strip(),
            str(error),
        )
        raise InputError(re.sub(r"\bpass ([ab])\.mT\b", r"pass --transpose-\1", message)) from None


def taking(options: type) -> Callable[[Command], Command]:
    """Make a command of a function that takes this dataclass's fields, by name, and its own."""
    shared = list(inspect.signature(options).parameters.values())
    required = sum(parameter.default is parameter.empty for parameter in shared)

    def decorate(function: Command) -> Command:
        @wraps(function)
        def command(**given: Any) -> None:
            typed = {parameter.name: given.pop(parameter.name) for parameter in shared}
            with _speaking_of_flags():
                function(typed, **given)

        own = list(inspect.signature(function).parameters.values())[1:]
        parameters = [*shared[:required], *own, *shared[required:]]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {x.name: x.annotation for x in parameters}
        return command

    return decorate
