"""Recorded results: reading them, and ranking the known arithmetics on them."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, Encoded, Factor, code_dtype
from stdmm.arrays.factors import read_factors
from stdmm.arrays.reading import read
from stdmm.core.formats import FLOATING_RESULTS, Format
from stdmm_conformance.files.tensors import read_tensors
from stdmm_conformance.hardware.captures import read_capture
from stdmm_conformance.hardware.setting import Setting, Side
from stdmm_conformance.identify.candidates import (
    Arithmetic,
    Source,
    candidates,
    differ_in_value,
    product_of,
)

MAX_PRODUCTS = 1 << 28
_COUNTED = 4096


class Recording(NamedTuple):
    """One product, or a batch of them. `c` has the shape of `d`."""

    a: Factor
    b: Factor
    c: Encoded
    d: Array

    def engine_for(self, arithmetic: Arithmetic) -> str:
        """On a short product, the reference is done before a device's kernel is compiled."""
        is_small = self.d.size * (self.a.codes.shape[-1] + 8) <= 256
        return "reference" if is_small and arithmetic != "exact" else "auto"

    def picked(self, places: Array) -> "Recording":
        """Only the results at these places of the flattened d, each as a product of its own."""
        *batch, rows, columns = index = np.unravel_index(places, self.d.shape)

        def lines(x: Factor, own: Array) -> Factor:
            def take(codes: Array) -> Array:
                spread = np.broadcast_to(codes, (*self.d.shape[:-2], *codes.shape[-2:]))
                return np.asarray(spread[(*batch, own)][:, None])

            scale_codes = None if x.scale_codes is None else take(x.scale_codes)
            return replace(x, codes=take(x.codes), scale_codes=scale_codes)

        c, d = (x[index][:, None, None] for x in (self.c.codes, self.d))
        return Recording(lines(self.a, rows), lines(self.b, columns), Encoded(c, self.c.format), d)


class Standing(NamedTuple):
    """Names that predict the same bits for all the data, and how many of those are wrong."""

    names: list[str]
    differing: int
    in_value: int
    wrong: Array
    """Whether the value of each result is wrong, in the order of the flattened d."""
    distinct: int
    """How many of the first few thousand wrong values are not repeats."""


def count_distinct(predicted: Array, observed: Array) -> int:
    """The number of different pairs. A repeated result is no further evidence."""
    return len(set(zip(predicted[:_COUNTED].tolist(), observed[:_COUNTED].tolist(), strict=True)))


def _factor(x: Array, scales: Array | None, side: Side | None, name: str) -> Factor:
    """Codes are read as they are stored, so that a message gives the user's index. K goes last."""
    k_axis = -1 if name == "a" else -2
    encoded = read(x, name, side and side.format, "--format")
    elements = np.moveaxis(encoded.codes, k_axis, -1)
    if side is None or side.scaled is None:
        if scales is not None:
            raise InputError(f"{name} has scales: name its block-scaled format with --format")
        return Factor(elements, encoded.format)
    shape = list(x.shape)
    shape[k_axis] = side.scaled.scale_count(shape[k_axis])
    if scales is None or list(scales.shape) != shape:
        raise InputError(f"{side.name} needs {name}_scales, with a scale for each block: add them")
    codes = read(scales, f"{name}_scales", side.scaled.scale).codes
    return Factor(elements, side.format, side.scaled, np.moveaxis(codes, k_axis, -1))


def _result(x: Array, name: str, accumulator: Format) -> Encoded:
    """Raw and unsigned elements are codes of the accumulator's format."""
    return read(x, name, accumulator if x.dtype.kind == "u" or x.dtype.type is np.void else None)


def _from_tensors(
    path: Path, formats: str | None, accumulator: str | None
) -> tuple[Setting, Recording]:
    stored = read_tensors(path)
    tensors = {name.lower(): x for name, x in stored.items()}
    known = {"a", "b", "c", "d", "a_scales", "b_scales"}
    if len(tensors) < len(stored) or not {"a", "b", "d"} <= tensors.keys() <= known:
        raise InputError(
            f"it holds {sorted(stored)!r:.200}: give it just a, b, the observed d, and any of c, "
            "a_scales and b_scales"
        )
    if min(x.ndim for name, x in tensors.items() if name != "c") < 2 or not tensors["a"].size:
        raise InputError("a, b and d must be matrices, or batches of them, and not empty")
    named = None if formats is None else Setting.named(formats)
    a = _factor(tensors["a"], tensors.get("a_scales"), named.a if named else None, "a")
    b = _factor(tensors["b"], tensors.get("b_scales"), named.b if named else None, "b")
    shape = read_factors(a.codes, b.codes.mT, a.format.name, b.format.name).shape
    setting = Setting.named(formats or f"{a.format.name},{b.format.name}", accumulator)
    d = _result(tensors["d"], "d", setting.accumulator)
    if d.codes.shape != shape or d.format not in FLOATING_RESULTS or not d.codes.size:
        raise InputError(
            f"d is {d.format.name} of shape {d.codes.shape}: give floating results of shape {shape}"
        )
    if d.codes.size * a.codes.shape[-1] > MAX_PRODUCTS:
        raise InputError(f"it needs over {MAX_PRODUCTS:,} products: keep fewer rows of a, c and d")
    c = _result(tensors.get("c", np.zeros((), np.float32)), "c", setting.accumulator)
    try:
        c = Encoded(np.broadcast_to(c.codes, shape), c.format)
    except ValueError:
        raise InputError(f"c has the shape {c.codes.shape}: give one that fits {shape}") from None
    return Setting(setting.a, setting.b, setting.accumulator, d.format), Recording(a, b, c, d.codes)


def _from_capture(path: Path) -> dict[Setting, list[Recording]]:
    capture, alike = read_capture(path), {}  # type: ignore[var-annotated]
    for record in capture.records:
        alike.setdefault((record.a.format, record.b.format, len(record.a.codes)), []).append(record)
    found: dict[Setting, list[Recording]] = {}
    for (*formats, _), records in alike.items():
        setting = Setting.named(",".join(x.name for x in formats), capture.accumulator.name)
        rows = [[[r.a.codes] for r in records], [[r.b.codes] for r in records]]
        a, b = (Factor(np.array(x, code_dtype(f)), f) for x, f in zip(rows, formats, strict=True))
        c, d = np.array([(r.c, r.d) for r in records], code_dtype(setting.result)).T[
            ..., None, None
        ]
        found.setdefault(setting, []).append(Recording(a, b, Encoded(c, setting.result), d))
    return found


def is_capture(path: Path) -> bool:
    """Whether it records single instructions, and not a library's product."""
    return path.suffix.lower() not in (".npz", ".safetensors")


def read_recordings(
    path: Path, formats: str | None, accumulator: str | None
) -> dict[Setting, list[Recording]]:
    """From a .npz or safetensors file of a, b, c and d, or from a capture file."""
    if is_capture(path):
        if (formats, accumulator) != (None, None):
            raise InputError("a capture file names its formats: leave out --format, --accumulator")
        return _from_capture(path)
    try:
        setting, recording = _from_tensors(path, formats, accumulator)
    except InputError as error:
        text = str(error)
        raise InputError(text if str(path) in text else f"cannot use {path}: {text}") from None
    return {setting: [recording]}


def _predicted(arithmetic: Arithmetic, setting: Setting, recordings: list[Recording]) -> Array:
    each = (product_of(arithmetic, setting, *x[:3], x.engine_for(arithmetic)) for x in recordings)
    return np.concatenate([codes.ravel() for codes in each])


def standings(
    setting: Setting, recordings: list[Recording], sources: dict[str, Source]
) -> list[Standing]:
    """Rank the known arithmetics on the recordings: by wrong values, and then by wrong bits."""
    observed = np.concatenate([recording.d.ravel() for recording in recordings])
    found: dict[bytes, Standing] = {}
    for arithmetic, names in candidates(sources, setting).items():
        codes = _predicted(arithmetic, setting, recordings)
        wrong = differ_in_value(codes, observed, setting)
        distinct = count_distinct(codes[wrong], observed[wrong])
        own = Standing([], int((codes != observed).sum()), int(wrong.sum()), wrong, distinct)
        found.setdefault(sha256(codes.tobytes()).digest(), own).names.extend(names)
    if not found:
        raise InputError(
            f"no known model has {setting} with this accumulator: add one with --model"
        )
    return sorted(found.values(), key=lambda standing: (standing.in_value, standing.differing))
