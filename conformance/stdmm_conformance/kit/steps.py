"""Cases at an instruction's own shape: tiles, each a chain of steps with c and d spelled out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.blocked import block_length
from stdmm.core.formats import INT32, Format, format_named
from stdmm.core.scaling import SCALED_FORMATS, ScaledFormat
from stdmm.devices import Model
from stdmm_conformance.hardware.setting import Side
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.hexadecimal import to_words
from stdmm_conformance.targets.base import EngineTarget, Target
from stdmm_conformance.targets.model import ModelTarget

VERSION = 1
FIRST, LAST = 1, 2
MAX_SIDE, MAX_CODES = 256, 1 << 28
_FEW_PRODUCTS = 1 << 20
_HEADER = """\
// stdmm steps {version} {a} {b} {result}
// The arithmetic is {arithmetic}. Every word is hexadecimal, and every matrix is row-major.
// The next line has the version, M, N, K, the scales in a row of A and in a column of B, and the
// number of steps. Each step is then its flags (1: first of a chain; 2: last), A, B, the scales
// of A and of B if there are any, C, and the expected D, which is the C of the chain's next step.
"""


class Shape(NamedTuple):
    """M, N and K of one instruction. With no K, it is the arithmetic's own length."""

    m: int
    n: int
    k: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Shape":
        """From MxNxK or MxN."""
        words = re.split(r"\s*[x×,*]\s*", text.strip().lower())
        if len(words) in (2, 3) and all(re.fullmatch("[0-9]{1,3}", word) for word in words):
            sides = list(map(int, words))
            if min(sides) >= 1 and max(sides) <= MAX_SIDE:
                return cls(*sides)
        raise InputError(
            f"{text!r:.40} is not a shape: give MxNxK, such as 16x8x16, each from 1 to {MAX_SIDE}"
        )


def _padded(codes: Array, rows: int, columns: int, filling: int = 0) -> Array:
    whole = np.full((rows, columns), filling, codes.dtype)
    whole[: codes.shape[0], : codes.shape[1]] = codes
    return whole


@dataclass(frozen=True)
class Steps:
    """The cases of one pair of formats, for an instruction of one shape and arithmetic."""

    model: Model | None
    a: Side
    b: Side
    result: Format
    shape: tuple[int, int, int]
    cases: Sequence[Case]

    @property
    def arithmetic(self) -> str:
        """As libstdmm names it."""
        return self.model.name if self.model else "blocked"

    def _counts(self, question: Question) -> tuple[int, int, int]:
        """The tiles down and across, and the steps of each. With K = 0 one runs, on zeros."""
        m, n, k = (-(-question.length(x) // y) for x, y in zip("MNK", self.shape, strict=True))
        return m, n, max(k, 1)

    def _scale_count(self, side: Side) -> int:
        return side.scaled.scale_count(self.shape[2]) if side.scaled else 0

    @property
    def count(self) -> int:
        """The number of steps."""
        return sum(int(np.prod(self._counts(case.question))) for case in self.cases)

    @property
    def codes(self) -> int:
        """About how many codes the file holds."""
        m, n, k = self.shape
        return self.count * (m * k + k * n + 2 * m * n)

    def _operand(self, question: Question, name: str, lines: int, step: int) -> dict[str, Tensor]:
        """One step's columns of A, or rows of B, padded with zeros under scales of 1."""
        side, k = getattr(self, name), self.shape[2]

        def part(key: str, first: int, count: int, filling: int = 0) -> Tensor:
            whole = question.inputs[key]
            codes = (whole.codes if name == "a" else whole.codes.T)[:, first : first + count]
            codes = _padded(codes, lines, count, filling)
            return Tensor(codes if name == "a" else codes.T, whole.format)

        inputs = {name: part(name, step * k, k)}
        if side.scaled:
            key, first = f"{name}_scales", step * k // side.scaled.block
            inputs[key] = part(key, first, self._scale_count(side), side.unit_scales(1, 1)[0, 0])
        return inputs

    def _chain(self, question: Question, target: Target) -> Iterator[dict[str, Array]]:
        """Each step of all the tiles at once: its inputs, and then d."""
        down, across, steps = self._counts(question)
        rows, columns = down * self.shape[0], across * self.shape[1]
        c = np.zeros((question.length("M"), question.length("N")), code_dtype(self.result))
        c = _padded(c | question.inputs["c"].codes if "c" in question.inputs else c, rows, columns)
        for step in range(steps):
            inputs = self._operand(question, "a", rows, step)
            inputs |= self._operand(question, "b", columns, step) | {"c": Tensor(c, self.result)}
            c = target.answer(replace(question, inputs=inputs))["d"]
            yield {name: tensor.codes for name, tensor in inputs.items()} | {"d": c}

    def _lines(self, case: Case, target: Target) -> Iterator[str]:
        (down, across, steps), (m, n, _) = self._counts(case.question), self.shape
        chain = list(self._chain(case.question, target)) if down * across else []
        for i, j, step in np.ndindex(down, across, steps):
            rows, columns = slice(i * m, (i + 1) * m), slice(j * n, (j + 1) * n)
            where = {"a": (rows, slice(None)), "b": (slice(None), columns)}
            yield f"// {case.id}: row {i * m}, column {j * n}, step {step + 1} of {steps}"
            yield str(FIRST * (step == 0) + LAST * (step == steps - 1))
            for name in ("a", "b", "a_scales", "b_scales", "c", "d"):
                if name in chain[step]:
                    codes = chain[step][name][where.get(name[0], (rows, columns))]
                    yield to_words(codes, 2 * codes.itemsize)

    def write(self, folder: Path) -> None:
        """Write ARITHMETIC/A+B.memh in the folder."""
        path = folder / self.arithmetic / f"{self.a.name}+{self.b.name}.memh"
        path.parent.mkdir(parents=True, exist_ok=True)
        # A fast engine is compiled on first use, which a few steps do not repay.
        engine = "auto" if self.count * np.prod(self.shape) > _FEW_PRODUCTS else "reference"
        target = ModelTarget(self.model, engine) if self.model else EngineTarget(engine)
        names = {"a": self.a.name, "b": self.b.name, "result": self.result.name}
        sizes = VERSION, *self.shape, *map(self._scale_count, (self.a, self.b)), self.count
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            stream.write(_HEADER.format(version=VERSION, arithmetic=self.arithmetic, **names))
            stream.write(" ".join(f"{x:x}" for x in sizes) + "\n")
            for case in self.cases:
                stream.writelines(f"{line}\n" for line in self._lines(case, target))


def _side(name: str) -> Side:
    """Unlike `Side.named`, it takes integers."""
    scaled = SCALED_FORMATS.get(name)
    return Side(scaled.element, scaled) if scaled else Side(format_named(name))


def _own_length(model: Model | None, a: Side, b: Side, result: Format) -> int | None:
    """What K has to be a multiple of. None if the model has no such instruction."""
    if model is None:
        return 1 if result == INT32 else block_length(a.format, b.format)
    formats: list[Format | ScaledFormat] = [side.scaled or side.format for side in (a, b)]
    try:
        return model.select(formats[0], formats[1], result).span
    except NotImplementedError:
        return None


def steps_of(model: Model | None, cases: Sequence[Case], shape: Shape) -> Iterator[Steps]:
    """The cases of unit classes, by pair of formats. Pairs that the model lacks are left out."""
    pairs: dict[tuple[str, ...], list[Case]] = {}
    for case in cases:
        pairs.setdefault((*case.question.operands, case.question.destination), []).append(case)
    for (a_name, b_name, result_name), own in pairs.items():
        a, b, result = _side(a_name), _side(b_name), format_named(result_name)
        if (length := _own_length(model, a, b, result)) is None:
            continue
        k = shape.k or (32 if model is None and result == INT32 else length)
        blocks = [side.scaled.block for side in (a, b) if side.scaled]
        if k % length or any(k % block and block % k for block in blocks):
            raise InputError(
                f"K is {k}, but {model.name if model else 'blocked'} takes {a_name} times {b_name} "
                f"{length} at a time: give a multiple of that which scale blocks do not straddle, "
                "or leave K out of the shape"
            )
        yield Steps(model, a, b, result, (shape.m, shape.n, k), own)
