"""What recorded results can show: which known arithmetics are consistent with them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Encoded
from stdmm_conformance.files.tensors import write_tensors
from stdmm_conformance.files.terminal import wrapped
from stdmm_conformance.hardware.setting import Batch, Setting
from stdmm_conformance.identify.candidates import Source
from stdmm_conformance.identify.recordings import Standing, is_capture, read_recordings, standings
from stdmm_conformance.identify.shipped import stored_inputs
from stdmm_conformance.identify.surroundings import Explanation, explain, explanation_lines
from stdmm_conformance.system.status import PASSED, WRONG

_TILE = 16


def _heading(best: Standing, found: Explanation) -> str:
    if not best.differing:
        return f"consistent with {' or '.join(best.names)}"
    if not found.fits or not best.in_value:
        return "unexplained"
    if not found.is_strong:
        return "no model fits by itself"
    return (
        "explained by what was done around the instruction"
        if found.is_whole
        else "explained in part"
    )


def standing_lines(
    setting: Setting, count: int, ranked: list[Standing], found: Explanation
) -> Iterator[str]:
    """Who fits, and how much that is worth."""
    total = sum(len(standing.names) for standing in ranked)
    results = f"{count:,} result{'s' * (count > 1)}"
    yield wrapped(f"{setting}, {results}: {_heading(ranked[0], found)}")
    classes = f"{len(ranked)} class{'es' * (len(ranked) > 1)}"
    yield f"  The data split {total} candidates into {classes}. Results that differ:"
    for standing in ranked:
        mild = ""
        if standing.in_value < standing.differing:
            some = f"{standing.in_value:,} in value, the rest in " * bool(standing.in_value)
            mild = f" ({some}NaN bits or signs of zero)"
        yield wrapped(f"{standing.differing:,}{mild}: {', '.join(standing.names)}", 4)
    if setting.is_narrowed:
        yield f"  A {setting.accumulator.name} accumulator is assumed, then rounding to nearest."
    yield from explanation_lines(found)


def show_recorded(
    path: Path, formats: str | None, wide: str | None, sources: dict[str, Source]
) -> int:
    """Print which arithmetics fit a file's results, and return the exit status."""
    status = PASSED
    for setting, recordings in read_recordings(path, formats, wide).items():
        ranked, found = standings(setting, recordings, sources), Explanation({})
        if not is_capture(path):
            found = explain(setting, recordings[0], sources, ranked)
        count = sum(recording.d.size for recording in recordings)
        print(*standing_lines(setting, count, ranked, found), sep="\n")
        if ranked[0].differing and not (found.is_strong and found.is_whole):
            status = WRONG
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
