"""Asking a target for dot products. Nothing else about it is looked at."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import BFLOAT16, BINARY16, FLOATING_RESULTS
from stdmm.core.operation import PROFILES
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Batch, Dot, Setting
from stdmm_conformance.targets.base import Target, TargetError, TargetLostError

LIBRARY_LENGTH = 32
"""The K at which a target is studied if its order depends on the shape."""


class Shape(NamedTuple):
    """M, K and N. With no K, each question has the length that suits it."""

    rows: int = 16
    length: int | None = None
    columns: int = 16

    def __str__(self) -> str:
        return f"M = {self.rows}, K = {self.length}, N = {self.columns}"


class Part(NamedTuple):
    """Elements of D that behave alike, and how many kinds of element D has."""

    rows: tuple[int, ...]
    columns: tuple[int, ...]
    kinds: int


def _sources(own: tuple[int, ...], size: int) -> Array:
    """For each line of the whole, the line of the part that fills it."""
    lines = np.arange(size) % len(own)
    lines[list(own)] = np.arange(len(own))
    return lines


class Observation(NamedTuple):
    """A dot product, and the code that the target gave for it."""

    dot: Dot
    d: int


@dataclass(frozen=True)
class BlackBox:
    """A target, in a setting that it supports."""

    target: Target
    setting: Setting
    profile: str
    shape: Shape
    part: Part | None = None
    """If given, every question has the whole shape, but only these elements are seen."""
    is_repeatable: bool = True

    def at_length(self, length: int) -> "BlackBox":
        """The same box with this K, unless it has a K already."""
        return replace(self, shape=self.shape._replace(length=self.shape.length or length))

    def tiles(self, count: int) -> tuple[Array, Array]:
        """The rows and columns of products that have each of `count` cases on a diagonal."""
        sides = self.shape.rows, self.shape.columns
        if self.part is not None:
            sides = len(self.part.rows), len(self.part.columns)
        starts = np.arange(0, count, min(sides))[:, None]
        rows, columns = (starts + np.arange(n) for n in sides)
        return rows % count, columns % count

    def ask(self, batch: Batch, rows: Array, columns: Array, c: Array | None = None) -> Array:
        """One product. Each row has its own c all along, unless a matrix is given."""
        if self.part is None:
            return self._ask_whole(batch, rows, columns, c)
        i = _sources(self.part.rows, self.shape.rows)
        j = _sources(self.part.columns, self.shape.columns)
        d = self._ask_whole(batch, rows[i], columns[j], None if c is None else c[np.ix_(i, j)])
        return d[np.ix_(self.part.rows, self.part.columns)]

    def _ask_whole(self, batch: Batch, rows: Array, columns: Array, c: Array | None) -> Array:
        return self.target.answer(batch.question(self.profile, rows, columns, c))["d"]

    def products(self, batch: Batch) -> Array:
        """The whole of each of the batch's `tiles`."""
        return np.stack(
            [self.ask(batch, *tile) for tile in zip(*self.tiles(len(batch)), strict=True)]
        )

    def results(self, batch: Batch) -> Array:
        """A code for each dot product."""
        return np.diagonal(self.products(batch), axis1=1, axis2=2).ravel()[: len(batch)]

    def observe(self, batch: Batch) -> list[Observation]:
        return [Observation(batch.dot(i, i), int(d)) for i, d in enumerate(self.results(batch))]


def _forms(setting: Setting) -> Iterator[Setting]:
    """The ways to ask, the most revealing first."""
    narrow = (setting.a.format, BINARY16, BFLOAT16)
    fitting = [x for x in narrow if x in FLOATING_RESULTS and 16 <= x.bits < setting.result.bits]
    for result, has_addend in product(dict.fromkeys([setting.result, *fitting]), (True, False)):
        yield replace(setting, result=result, has_addend=has_addend)


def open_box(target: Target, setting: Setting, profile: str | None, shape: Shape) -> BlackBox:
    """The first way of asking that the target takes. If there is none, its first refusal."""
    refusals: list[Exception] = []
    for form, name in product(_forms(setting), [profile] if profile else PROFILES):
        box = BlackBox(target, form, name, shape)
        try:
            box.results(probes.inexact(np.random.default_rng(0), form, 1, shape.length or 32))
        except TargetLostError:
            raise
        except (NotImplementedError, TargetError) as refusal:
            refusals.append(refusal)
        else:
            return box
    raise next((x for x in refusals if isinstance(x, TargetError)), refusals[0])
