"""`stdmm compare`: the same metrics for tensors that were saved on real machines."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stdmm import BlockScaled, InputError
from stdmm.arrays.codes import DTYPES, Array
from stdmm_conformance.files.tensors import read_tensor, read_tensors
from stdmm_conformance.files.tensors.hints import Hints
from stdmm_conformance.studies.mismatch.metrics import MetricSums, same_bits
from stdmm_conformance.studies.mismatch.report import Report

# The names that have a meaning, the least number of axes of each, and its shape.
_SHAPES = {
    "logits": (1, "(prompts, positions, vocabulary)"),
    "tokens": (2, "(prompts, steps)"),
    "experts": (2, "(prompts, ..., chosen)"),
    "scores": (2, "(questions, choices)"),
}


def _one(source: str, format: str | None, hints: Hints | None = None) -> Array:
    tensor = read_tensor(source, format, "--format", hints)
    return tensor.dequantize() if isinstance(tensor, BlockScaled) else tensor


def _read(source: str, format: str | None, hints: Hints | None) -> dict[str, Array]:
    if Path(source).suffix.lower() not in (".npz", ".safetensors"):
        return {"": _one(source, format, hints)}
    return {
        name: _one(f"{source}:{name}", format) if array.dtype.type is np.void else array
        for name, array in read_tensors(source).items()
    }


def _is_floating(x: Array) -> bool:
    return x.dtype in DTYPES.values() and "float" in x.dtype.name


def _check(name: str, x: Array, y: Array) -> None:
    if x.shape != y.shape:
        raise InputError(f"{name} has the shapes {x.shape} and {y.shape}: save the same positions")
    least, shape = _SHAPES.get(name, (0, "at least one element"))
    if x.ndim < least or x.size == 0 or (name in ("tokens", "scores") and x.ndim > 2):
        raise InputError(f"{name} has the shape {x.shape}, and needs {shape}: save it so")
    floating, whole = (
        all(map(test, (x, y))) for test in (_is_floating, lambda z: z.dtype.kind in "iub")
    )
    kind = {"logits": floating, "scores": floating, "tokens": whole, "experts": whole}
    if not kind.get(name, floating or whole):
        raise InputError(
            f"{name} has the dtypes {x.dtype} and {y.dtype}: save logits and scores as floats, "
            "tokens and experts as integers, and others as one or the other on both sides. For a "
            "single tensor of encodings, give --format"
        )


def _add_answers(totals: MetricSums, x: Array, y: Array, answers: Array | None) -> None:
    if (
        answers is None
        or answers.shape != x.shape[:1]
        or not np.isin(answers, range(x.shape[1])).all()
    ):
        raise InputError(
            f"scores need a tensor 'answers' beside them, with {len(x)} indices from 0 to "
            f"{x.shape[1] - 1}: add it to either file"
        )
    for ours, theirs, right in zip(x.astype(float), y.astype(float), answers, strict=True):
        totals.add_answer(int(ours.argmax()), int(theirs.argmax()), int(right))


def _add(totals: MetricSums, name: str, x: Array, y: Array) -> None:
    for ours, theirs in zip(np.atleast_2d(x), np.atleast_2d(y), strict=True):
        if name == "logits":
            totals.add_logits(*(z.reshape(-1, z.shape[-1]) for z in (ours, theirs)))
        elif name == "tokens":
            totals.add_response(ours, theirs)
        elif name == "experts":
            totals.add_experts(ours, theirs)
        else:
            totals.add_layer(name, ours, theirs)


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def compare(
    reference: str, target: str, logits: bool, format: str | None, hints: Mapping[str, Hints]
) -> tuple[Report, bool]:
    """The report, and whether every tensor is the same. A lone tensor is logits if `logits`."""
    ours, theirs = (_read(source, format, hints.get(source)) for source in (reference, target))
    if len(ours) == len(theirs) == 1:
        named = [name for name in (*ours, *theirs) if name in _SHAPES] or ["logits"]
        name = named[0] if logits else "tensor"
        ours, theirs = ({name: side.popitem()[1]} for side in (ours, theirs))
    given = [side.pop("answers") for side in (ours, theirs) if "answers" in side]
    if len(given) == 2 and not np.array_equal(given[0], given[1]):
        raise InputError(
            "the two files have different 'answers', so their questions do not pair: save the "
            "same questions in the same order"
        )
    answers = given[0] if given else None
    if ours.keys() != theirs.keys() or not ours:
        lone = ", ".join(repr(name) for name in sorted(ours.keys() ^ theirs.keys())[:5] if name)
        raise InputError(
            f"both files must hold the same tensors, and only one has {lone or 'any'}: save them "
            "under the same names, or pick one of each as FILE:NAME"
        )
    totals, notes, differing = MetricSums(), [], []
    for name in sorted(ours, key=_natural):
        x, y = ours[name], theirs[name]
        _check(name, x, y)
        if not _is_floating(x):
            x, y = x.astype(np.int64), y.astype(np.int64)
        if x.dtype != y.dtype:
            notes.append(f"{name}: bits are compared after rounding {y.dtype} into {x.dtype}.")
        if not (same_bits(x, y) & same_bits(y, x)).all():
            differing.append(name)
        if name == "scores":
            _add_answers(totals, x, y, answers)
        else:
            _add(totals, name, x, y)
    found = f"{len(differing)} of {len(ours)}" + (f", first {differing[0]}" if differing else "")
    facts = {"reference": reference, "target": target, "tensors that differ": found}
    notes.append("Each entry of a tensor's first axis counts as one prompt.")
    return Report.of(totals, facts, notes), not differing
