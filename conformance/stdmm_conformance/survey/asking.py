"""Putting products to a target, or to its recorded results, and timing the target."""

import math
import timeit
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm_conformance.files.text import printable
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.survey.columns import Column
from stdmm_conformance.survey.sizes import SIZES, Size
from stdmm_conformance.survey.trials import Ask, Product
from stdmm_conformance.targets.base import Target, TargetError, TargetLostError

_TIMED_SHAPES = ((2, 2, 2), (8, 32, 8), (32, 64, 32), (64, 256, 64), (256, 512, 128))
_LONG_ENOUGH_TO_TIME = 0.005

Source = Callable[[str, Question], Answer]
"""The answer to the question with this id. It returns or raises as `Target.answer` does."""


class UnansweredError(Exception):
    """The target refused a product, or failed on it."""

    def __init__(self, error: BaseException) -> None:
        self.is_refusal = isinstance(error, NotImplementedError)
        is_plain = self.is_refusal or isinstance(error, TargetError)
        super().__init__(printable(str(error) if is_plain else f"it raised {error!r}"))


def asker(source: Source, column: Column, size: Size, topic: str) -> Ask:
    """Puts products to the source, numbering them in the order in which they come."""
    numbers, formats = count(), f"{column.name.replace(',', '-')}-{column.result.name}"

    def ask(product: Product) -> Array:
        id = f"survey/{size.name}-{column.profile}-{formats}/{topic}-{next(numbers)}"
        question = column.question(*product)
        try:
            return Encoded(source(id, question)["d"], column.result).binary64()
        except (Exception, SystemExit) as error:
            raise UnansweredError(error) from None

    return ask


def live(target: Target) -> Source:
    """A source that asks the target. Once lost it is not asked again, as each try may time out."""
    lost: list[TargetLostError] = []

    def source(_: str, question: Question) -> Answer:
        if lost:
            raise lost[0]
        try:
            return target.answer(question)
        except TargetLostError as error:
            lost.append(error)
            raise

    return source


def greeting() -> Product:
    """The product that shows whether a target takes a format at all."""
    return _ones((16, 32, 16))


def _ones(shape: tuple[int, int, int]) -> Product:
    return Product(np.ones(shape[:2]), np.ones(shape[:0:-1]))


def size_for(source: Source, column: Column, seconds: float) -> Size:
    """The largest size that the target would answer in this time, or else the least."""
    ask, rate, latency = asker(source, column, SIZES["small"], "timing"), 0.0, 0.0
    with suppress(UnansweredError):
        for shape in _TIMED_SHAPES:
            # The first call of a shape may compile it, and a busy machine may delay any.
            taken = min(timeit.repeat(partial(ask, _ones(shape)), repeat=4, number=1))
            rate, latency = math.prod(shape) / taken, latency or taken
            if taken > max(_LONG_ENOUGH_TO_TIME, 4 * latency):
                break
    fitting = [size for size in SIZES.values() if size.products <= rate * seconds]
    return fitting[-1] if fitting else SIZES["small"]
