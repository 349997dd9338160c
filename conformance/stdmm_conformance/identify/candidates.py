"""The arithmetics that may explain a target, and what each computes."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from stdmm import devices, load_model
from stdmm.arrays.codes import Array, Encoded, Factor
from stdmm.arrays.reading import exactly
from stdmm.core import operation
from stdmm.core.encoding import decode
from stdmm.core.errors import UnsupportedError
from stdmm.core.operation import PROFILES, Attributes
from stdmm.core.values import ONE
from stdmm.devices import Instruction, Model
from stdmm.engines import dispatch
from stdmm.engines.problem import Problem
from stdmm_conformance.hardware.setting import Batch, Dot, Setting

Source = Model | str
"""A model, or the name of a profile."""
Arithmetic = Instruction | str
"""What a source does in one setting. Instructions that differ only in their labels are equal."""


def source_named(text: str) -> Source:
    """A profile, a catalogue entry, or the model in a file."""
    return text.lower() if text.lower() in PROFILES else load_model(text)


def known_sources(extra: Iterable[str] = ()) -> dict[str, Source]:
    """The profiles, the catalogue, and further models under the names or paths given."""
    known: dict[str, Source] = {**{name: name for name in PROFILES}, **devices.catalogue()}
    further = {text: source_named(text) for text in extra}
    return known | {
        text: source for text, source in further.items() if source not in known.values()
    }


def labelled(rule: Instruction, setting: Setting) -> Instruction:
    """The same arithmetic, as an inferred instruction for just this setting."""
    operands = setting.operands
    labels = {"operands": operands, "mixed": len(operands) > 1, "evidence": "inferred"}
    return replace(rule, name=str(setting), **labels)  # type: ignore[arg-type]


def plain_instruction(setting: Setting) -> Instruction:
    """A fused multiply-add."""
    return labelled(Instruction("", (), accumulator=setting.accumulator.name), setting)


def arithmetic_of(source: Source, setting: Setting) -> Arithmetic | None:
    """What a source does in this setting, or None if it lacks these formats."""
    if isinstance(source, str):
        return source if setting.has_usual_accumulator else None
    a, b = (side.scaled or side.format for side in (setting.a, setting.b))
    try:
        return labelled(source.select(a, b, setting.accumulator), setting)
    except UnsupportedError:
        return None


def candidates(sources: dict[str, Source], setting: Setting) -> dict[Arithmetic, list[str]]:
    """Each distinct arithmetic, with the names that have it."""
    found: dict[Arithmetic, list[str]] = {}
    for name, source in sources.items():
        if (arithmetic := arithmetic_of(source, setting)) is not None:
            found.setdefault(arithmetic, []).append(name)
    return found


def result_of(arithmetic: Arithmetic, setting: Setting, dot: Dot) -> int:
    """One code, from the reference, which needs no time to start."""
    if isinstance(arithmetic, Instruction) and not setting.is_narrowed:
        return devices.dot_code(arithmetic, *dot)
    c = decode(dot.c, setting.result)
    if isinstance(arithmetic, str):
        return operation.element(dot.a, dot.b, Attributes(arithmetic, setting.result), c)
    x = devices.dot(arithmetic, dot.a, dot.b, c)
    return operation.finish(x, Attributes(result=setting.result), ONE, ONE, None)


def cost_of(rule: Instruction, length: int) -> int:
    """The work of `result_of`, in products. Unlike a time, it is the same on a busy machine."""
    padded = max(length, rule.span)
    return padded + 8 * (padded // rule.block)


def product_of(
    arithmetic: Arithmetic, setting: Setting, a: Factor, b: Factor, c: Encoded, engine: str = "auto"
) -> Array:
    """The codes of a product that has the shape of c."""
    if arithmetic != "exact":
        c = exactly(c, setting.accumulator, "c", "it starts the accumulator, so round it first")
    rule, name = (None, arithmetic) if isinstance(arithmetic, str) else (arithmetic, "model")
    attributes = Attributes(name, setting.result)
    problem = Problem(a, b, c.codes.shape, attributes, c, None, ONE, None, rule)
    return dispatch.matmul(problem, engine)


def is_quick(arithmetic: Arithmetic, setting: Setting) -> bool:
    """Whether a fast engine covers it. The reference is about a hundred times slower."""
    from stdmm.engines.cpu import device_chains, device_steps

    sides = (device_steps.Side(*side) for side in (setting.a, setting.b))
    return isinstance(arithmetic, str) or device_chains.program(arithmetic, *sides) is not None


def tiles_of(arithmetic: Arithmetic, batch: Batch, rows: Array, columns: Array) -> Array:
    """Products of the batch's rows: `rows` is (tiles, M), and `columns` is (tiles, N)."""
    setting = batch.setting
    a, b = (
        Factor(codes[picked], side.format, side.scaled, scales[picked] if side.scaled else None)
        for side, codes, scales, picked in (
            (setting.a, batch.a, batch.a_scales, rows),
            (setting.b, batch.b, batch.b_scales, columns),
        )
    )
    c = np.repeat(batch.c[rows][:, :, None], columns.shape[1], axis=2)
    return product_of(arithmetic, setting, a, b, Encoded(c, setting.result))


def results_of(arithmetic: Arithmetic, batch: Batch) -> Array:
    """A code for each of the batch's dot products."""
    each = np.arange(len(batch))[:, None]
    return tiles_of(arithmetic, batch, each, each).ravel()


def differ_in_value(x: Array, y: Array, setting: Setting) -> Array:
    """Where two results differ in more than the bits of a NaN or the sign of a zero."""
    left, right = (Encoded(codes, setting.result).binary64() for codes in (x, y))
    return np.asarray((left != right) & ~(np.isnan(left) & np.isnan(right)))
