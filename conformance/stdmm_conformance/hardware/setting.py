"""The formats of one study, and dot products in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, code_dtype
from stdmm.arrays.reading import resolve_format
from stdmm.core.blocked import accumulator_format
from stdmm.core.encoding import encode
from stdmm.core.formats import Format
from stdmm.core.operands import Operand
from stdmm.core.scaling import SCALED_FORMATS, ScaledFormat
from stdmm.core.values import ONE, Value
from stdmm.devices.instruction import OPERAND_NAMES
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.parts import default_result
from stdmm_conformance.operations.question import Question, Tensor

ACCUMULATORS = ("binary32", "binary16", "bfloat16", "binary64")


class Side(NamedTuple):
    """The formats of one operand."""

    format: Format
    scaled: ScaledFormat | None = None

    @classmethod
    def named(cls, text: str) -> "Side":
        """From a name such as bf16 or mxfp4."""
        if scaled := SCALED_FORMATS.get(text.strip().lower()):
            return cls(scaled.element, scaled)
        format = resolve_format(text, "--format")
        if format.name not in OPERAND_NAMES:
            raise InputError(
                f"no model multiplies {format.name}: choose from {', '.join(OPERAND_NAMES)}"
            )
        return cls(format)

    @property
    def name(self) -> str:
        return (self.scaled or self.format).name

    def unit_scales(self, count: int, length: int) -> Array:
        """The codes of scales of 1. An unscaled operand has none."""
        if self.scaled is None:
            return np.zeros((count, 0), np.uint8)
        scale = self.scaled.scale
        shape = count, self.scaled.scale_count(length)
        return np.full(shape, encode(ONE, scale), code_dtype(scale))


@dataclass(frozen=True)
class Setting:
    """What is multiplied, and what comes back. c has the result's format."""

    a: Side
    b: Side
    accumulator: Format
    result: Format
    has_addend: bool = True

    @classmethod
    def named(cls, formats: str, accumulator: str | None = None) -> "Setting":
        """From one format's name, or two with a comma between."""
        first, _, second = formats.partition(",")
        a, b = Side.named(first), Side.named(second or first)
        wide = accumulator_format(a.format, b.format)
        if accumulator is not None:
            wide = resolve_format(accumulator, "--accumulator")
        if wide.name not in ACCUMULATORS:
            raise InputError(f"{wide.name} is no accumulator: choose {' or '.join(ACCUMULATORS)}")
        return cls(a, b, wide, wide)

    @property
    def operands(self) -> tuple[str, ...]:
        """The names of the operands' formats, once each."""
        return tuple(dict.fromkeys((self.a.name, self.b.name)))

    @property
    def is_narrowed(self) -> bool:
        """Whether the accumulator is seen only after a further rounding."""
        return self.result != self.accumulator

    @property
    def has_usual_accumulator(self) -> bool:
        return self.accumulator == default_result(self.a.format, self.b.format)

    def __str__(self) -> str:
        return f"{self.a.name} x {self.b.name} -> {self.result.name}"


def every_setting(accumulator: str | None = None) -> list[Setting]:
    """Each floating format times itself, the most used first."""
    names = dict.fromkeys(("binary16", "bfloat16", *OPERAND_NAMES))
    return [Setting.named(name, accumulator) for name in names]


def to_codes(numbers: Array, format: Format) -> Array:
    """Finite numbers, cut toward zero and held within the format's range."""
    size, width = np.abs(numbers), format.precision - 1
    exponents = np.clip(np.frexp(size)[1] - 1, format.emin, top_exponent(format))
    units = np.ldexp(np.minimum(np.ldexp(size, -exponents), 2 - 2.0**-width), width)
    ranks = ((exponents.astype(np.int64) - format.emin) << width) + units.astype(np.int64)
    ranks = np.clip(np.where(size == 0, 0, ranks) - (not format.has_zero), 0, format.largest_rank)
    negative = np.signbit(numbers) & ((ranks != 0) | format.has_negative_zero)
    if format.twos_complement:
        return np.where(negative, -ranks, ranks).astype(code_dtype(format))
    signs = negative * np.uint64(format.sign_mask)
    return (ranks.astype(np.uint64) << np.uint64(format.padding) | signs).astype(code_dtype(format))


class _Decoded(Operand):
    """A search tries many models on one input, so it is decoded only once."""

    @cached_property
    def _all(self) -> list[Value]:
        return super().values(range(len(self.codes)))

    def values(self, span: range) -> list[Value]:
        return self._all[span.start : span.stop]


class Dot(NamedTuple):
    """One dot product, with the code of its c."""

    a: Operand
    b: Operand
    c: int


@dataclass(frozen=True)
class Batch:
    """Dot products of one length, as codes: a row of each array for each."""

    setting: Setting
    a: Array
    b: Array
    c: Array
    a_scales: Array
    b_scales: Array

    @classmethod
    def unscaled(cls, setting: Setting, a: Array, b: Array, c: Array) -> "Batch":
        """With scales of 1, if there are any, and with no c if the setting has none."""
        scales = (side.unit_scales(*a.shape) for side in (setting.a, setting.b))
        return cls(setting, a, b, c if setting.has_addend else np.zeros_like(c), *scales)

    @classmethod
    def of(cls, setting: Setting, dots: list[Dot], length: int) -> "Batch":
        """These dot products, padded with +0 to the length."""
        formats = setting.a.format, setting.b.format
        a, b = (np.zeros((len(dots), length), code_dtype(format)) for format in formats)
        c = np.array([dot.c for dot in dots], code_dtype(setting.result))
        batch = cls.unscaled(setting, a, b, c)
        for row, dot in enumerate(dots):
            for x, codes, scales in ((dot.a, a, batch.a_scales), (dot.b, b, batch.b_scales)):
                codes[row, : len(x.codes)] = x.codes
                scales[row, : len(x.scale_codes)] = x.scale_codes
        return batch

    def __len__(self) -> int:
        return len(self.c)

    @property
    def length(self) -> int:
        """K."""
        return int(self.a.shape[1])

    def dot(self, row: int, column: int) -> Dot:
        """One row of `a` and its c, with any row of `b`."""
        a, b = self.setting.a, self.setting.b
        return Dot(
            _Decoded(a.format, self.a[row].tolist(), a.scaled, self.a_scales[row].tolist()),
            _Decoded(b.format, self.b[column].tolist(), b.scaled, self.b_scales[column].tolist()),
            int(self.c[row]),
        )

    def question(
        self, profile: str, rows: Array, columns: Array, c: Array | None = None
    ) -> Question:
        """These rows of `a` times these of `b`. A row has its own c, unless a matrix is given."""
        setting = self.setting
        attributes: dict[str, Any] = {"profile": profile, "out_format": setting.result.name}
        attributes |= {"rounding": "rne", "saturate": False}
        if not setting.has_usual_accumulator:
            attributes["accumulator"] = setting.accumulator.name
        inputs = {
            "a": Tensor(self.a[rows], setting.a.format),
            "b": Tensor(self.b[columns].T.copy(), setting.b.format),
        }
        for name, scaled, scales in (
            ("a", setting.a.scaled, self.a_scales[rows]),
            ("b", setting.b.scaled, self.b_scales[columns].T.copy()),
        ):
            if scaled is not None:
                attributes[f"{name}_scaled"] = scaled.name
                inputs[f"{name}_scales"] = Tensor(scales, scaled.scale)
        if setting.has_addend:
            c = np.repeat(self.c[rows, None], len(columns), axis=1) if c is None else c
            inputs["c"] = Tensor(c, setting.result)
        return Question("matmul", attributes, inputs)
