"""What recorded results can show: which known arithmetics are consistent with them."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, Encoded, Factor, code_dtype
from stdmm.arrays.factors import read_factors
from stdmm.arrays.reading import read
from stdmm.core.formats import FLOATING_RESULTS, Format
from stdmm_conformance.files.tensors import read_tensors, write_tensors
from stdmm_conformance.files.terminal import wrapped
from stdmm_conformance.hardware.captures import read_capture
from stdmm_conformance.hardware.setting import Batch, Setting, Side
from stdmm_conformance.identify.candidates import (
    Arithmetic,
    Source,
    candidates,
    differ_in_value,
    product_of,
)
from stdmm_conformance.identify.shipped import stored_inputs
from stdmm_conformance.system.status import PASSED, WRONG

MAX_PRODUCTS = 1 << 28
_TILE = 16


class Recording(NamedTuple):
    """One product, or a batch of them. `c` has the shape of `d`."""

    a: Factor
    b: Factor
    c: Encoded
    d: Array


class Standing(NamedTuple):
    """Names that predict the same bits for all the data, and how many of those are wrong."""

    names: list[str]
    differing: int
    in_value: int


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


def read_recordings(
    path: Path, formats: str | None, accumulator: str | None
) -> dict[Setting, list[Recording]]:
    """From a .npz or safetensors file of a, b, c and d, or from a capture file."""
    if path.suffix.lower() not in (".npz", ".safetensors"):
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
    return np.concatenate([product_of(arithmetic, setting, *x[:3]).ravel() for x in recordings])


def standings(
    setting: Setting, recordings: list[Recording], sources: dict[str, Source]
) -> list[Standing]:
    """The best first."""
    observed = np.concatenate([recording.d.ravel() for recording in recordings])
    found: dict[bytes, Standing] = {}
    for arithmetic, names in candidates(sources, setting).items():
        codes = _predicted(arithmetic, setting, recordings)
        counts = (codes != observed).sum(), differ_in_value(codes, observed, setting).sum()
        own = found.setdefault(sha256(codes.tobytes()).digest(), Standing([], *map(int, counts)))
        own.names.extend(names)
    if not found:
        raise InputError(
            f"no known model has {setting} with this accumulator: add one with --model"
        )
    return sorted(found.values(), key=lambda standing: standing.differing)


def standing_lines(setting: Setting, count: int, ranked: list[Standing]) -> Iterator[str]:
    """Who fits, and how much that is worth."""
    best, total = ranked[0], sum(len(standing.names) for standing in ranked)
    heading = "unexplained" if best.differing else f"consistent with {' or '.join(best.names)}"
    yield wrapped(f"{setting}, {count:,} results: {heading}")
    classes = f"{len(ranked)} class{'es' * (len(ranked) > 1)}"
    yield f"  The data split {total} candidates into {classes}. Results that differ:"
    for standing in ranked:
        mild = (
            " (NaN bits or signs of zero)" if standing.differing and not standing.in_value else ""
        )
        yield wrapped(f"{standing.differing:,}{mild}: {', '.join(standing.names)}", 4)
    if setting.is_narrowed:
        yield f"  A {setting.accumulator.name} accumulator is assumed, then rounding to nearest."


def show_recorded(
    path: Path, formats: str | None, wide: str | None, sources: dict[str, Source]
) -> int:
    """Print which arithmetics fit a file's results, and return the exit status."""
    status = PASSED
    for setting, recordings in read_recordings(path, formats, wide).items():
        ranked = standings(setting, recordings, sources)
        count = sum(recording.d.size for recording in recordings)
        print(*standing_lines(setting, count, ranked), sep="\n")
        status = WRONG if ranked[0].differing else status
    print("Recorded results can rule a model out. They cannot confirm one.")
    return status


def write_questions(path: Path, setting: Setting) -> None:
    """Write one product with the stored inputs on its diagonal, and say what to do with it."""
    if path.exists():
        raise InputError(f"{path} exists, and may hold a device's results: name a new file")
    dots = stored_inputs(setting)
    if not dots:
        raise InputError(f"no inputs are stored for {setting}: choose another --format")
    length = -(-max(len(dot.a.codes) for dot in dots) // 64) * 64
    batch = Batch.of(setting, dots, length)
    count = len(dots)
    rows = np.arange(-(-count // _TILE) * _TILE) % count
    tensors = {
        "a": Encoded(batch.a[rows], setting.a.format),
        "b": Encoded(batch.b[rows].T.copy(), setting.b.format),
        "c": Encoded(np.repeat(batch.c[rows, None], len(rows), axis=1), setting.result),
    }
    if setting.a.scaled is not None:
        tensors["a_scales"] = Encoded(batch.a_scales[rows], setting.a.scaled.scale)
        tensors["b_scales"] = Encoded(batch.b_scales[rows].T.copy(), setting.a.scaled.scale)
    write_tensors(
        path, {name: x.codes if x.format.bits < 8 else x.typed() for name, x in tensors.items()}
    )
    print(f"Wrote {path}: one product, with K = {length}, that holds {count} separating inputs.")
    print("Compute d = a @ b + c on the device, add d to the file, and give that to --from.")
