"""Faults of the epilogue, of split K, and of kernels that depend on the shape."""

from functools import partial
from math import inf, nan

import numpy as np

from stdmm.core.formats import BINARY32
from stdmm.core.operands import pieces
from stdmm.core.values import (
    NAN,
    ONE,
    ZERO,
    Value,
    add,
    floor_log2,
    infinity,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import is_ordinary, running_sum
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import LIBRARY
from stdmm_conformance.mutants.unseen import places
from stdmm_conformance.mutants.unseen.conditions import (
    distinct_values,
    has_special,
    has_window,
    is_floating,
    is_split,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.eighth.sums import _top
from stdmm_conformance.mutants.unseen.ninth.kernels import _may_give_nan, _with_epilogue
from stdmm_conformance.mutants.unseen.steps import kept_segments
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Answer

_NARROW = "bfloat16 binary16 e4m3 e5m2"
_LIBRARY = f"{_NARROW} binary32"
_BAND, _PANEL, _WORKERS = 64, 256, 8

fault = partial(places.fault, scope=LIBRARY)
in_blocked = partial(places.in_blocked, scope=LIBRARY)


def _fits_tf32(job: Product) -> bool:
    operands = (job.inputs[side] for side in "ab")
    return all(x.format == BINARY32 and not np.any(x.codes & 0x1FFF) for x in operands)


def _on_tf32_unit(job: Product, a: Line, b: Line, segment: range, start: Value) -> Value:
    job.length = 8
    return Product.chain(job, a, b, segment, start)


def _may_end_special(job: Product) -> bool:
    reach = sum(_top(list(distinct_values(job, side))) for side in "ab") + job.depth.bit_length()
    return has_special(job) or reach + 2 > top_exponent(job.accumulator)


def _cleared_by_zero_factor(job: Product, a: Line, b: Line, c: Value) -> Value:
    job.kept, cell = job.kept or {}, (job.row % _BAND, job.column)
    job.kept[cell] = Product.inner(job, a, b, multiply(job.kept.get(cell, ZERO), ZERO))
    return job.kept[cell]


def _has_row_of_addends(job: Product) -> bool:
    c = job.inputs.get("c")
    return c is not None and min(c.codes.shape) > 1 and bool((c.codes == c.codes[0]).all())


def _without_headroom(x: Value) -> Value:
    return infinity(x.negative) if is_ordinary(x) and floor_log2(x) > 127 else x


def _edge_pitch_unpadded(job: Product, side: str) -> list[Line]:
    lines = Product.lines(job, side)
    if side == "b":
        return lines
    whole = job.rows - job.rows % 4
    packed = [x for line in lines[whole:] for x in (*line.values, *[ZERO] * 8)]
    return lines[:whole] + [
        line._replace(values=packed[n * job.depth :][: job.depth])
        for n, line in enumerate(lines[whole:])
    ]


def _one_factor(job: Product, name: str) -> float:
    """Its value, or NaN where it has several."""
    if name not in job.inputs:
        return 1
    given = job.inputs[name]
    return float(given.binary64().item()) if given.codes.size == 1 else nan


def _has_common_factor(job: Product) -> bool:
    if not is_unscaled(job) or "bias" not in job.inputs:
        return False
    alpha = _one_factor(job, "alpha")
    return alpha not in (0, 1) and alpha == _one_factor(job, "beta")


def _has_infinite_alpha(job: Product) -> bool:
    return "alpha" in job.inputs and bool(np.isinf(job.inputs["alpha"].binary64()).any())


def _alpha_distributed(
    job: Product, x: Value, alpha: Value, beta: Value, bias: Value | None
) -> Value:
    return add(total(multiply(alpha, s) for s in job.kept), job.bias_term(beta, bias))


class _NanFillsPair(Product):
    def answer(self) -> Answer | None:
        found = self.right or super().answer()
        if found is None:
            return None
        d, partners = found["d"], np.minimum(np.arange(self.columns) ^ 1, self.columns - 1)
        return {"d": np.where(d[:, partners] == self.result.nan_code, d[:, partners], d)}


def _rows_share_instruction(job: Product, a: Line, b: Line, c: Value) -> Value:
    if job.kept is None:
        job.kept = np.isfinite(job.inputs["a"].binary64()).all(axis=1)
    return Product.inner(job, a, b, c) if job.kept[min(job.row ^ 1, job.rows - 1)] else NAN


def _bias_fits_idle_lane(job: Product) -> bool:
    if "bias" not in job.inputs or job.inputs["bias"].format != job.formats[1]:
        return False
    has_room = has_window(job) and is_unscaled(job) and not is_split(job) and job.depth % job.length
    return bool(has_room) and _one_factor(job, "alpha") == _one_factor(job, "beta") == 1


def _bias_in_idle_lane(job: Product, a: Line, b: Line, c: Value) -> Value:
    a = a._replace(values=[*a.values, ONE])
    b = b._replace(values=[*b.values, job.entry("bias", ZERO)])
    return job.chain(a, b, range(job.depth + 1), c)


def _segments_within_panels(job: Product, split: int) -> list[range]:
    return [x for panel in pieces(range(job.depth), _PANEL) for x in pieces(panel, split)]


def _workers_keep_accumulators(job: Product, a: Line, b: Line, c: Value) -> Value:
    sums = [job.start(c, n) for n in range(_WORKERS)]
    for n, segment in enumerate(job.segments(job.setting("split"))):
        sums[n % _WORKERS] = job.chain(a, b, segment, sums[n % _WORKERS])
    return total(sums)


in_blocked(
    "10-short-values-go-to-tf32",
    "binary32 operands that tf32 holds exactly are sent to that unit, which rounds once in eight",
    "BLK-WIDE",
    "binary32",
    when=lambda job: is_unscaled(job) and _fits_tf32(job),
    witness=lambda at: at.dot([(1, 1)] * 2, c=at.edge),
    chain=_on_tf32_unit,
)
in_blocked(
    "10-cleared-by-zero-factor",
    "with no c, accumulators are cleared for the next 64 rows by a factor of 0, which NaN survives",
    "OP-ELEMENT",
    f"{_LIBRARY} binary64",
    when=lambda job: job.rows > _BAND and "c" not in job.inputs and _may_end_special(job),
    witness=lambda at: at.product([[nan]] + [[1]] * _BAND, [[1]]),
    inner=_cleared_by_zero_factor,
)
in_blocked(
    "10-row-of-addends-as-bias",
    "a c that has one value for each column takes the path of a bias vector, and is added last",
    "BLK-START",
    _LIBRARY,
    when=lambda job: is_floating(job) and _has_row_of_addends(job),
    witness=lambda at: at.dot({0: (1, 1), at.length: (1, 1)}, (2, 2), c=[[at.edge, 0]] * 2),
    start=lambda job, c, number: ZERO,
    join=lambda job, c, sums: job.round(total([c, *sums])),
)
in_blocked(
    "10-segment-count-overflows",
    "segments are counted as (K + split - 1) / split in int32, so the largest split gives none",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_floating(job) and job.depth + (job.setting("split") or 0) > 2**31,
    witness=lambda at: at.dot([(1, 1)] * 64, split=2**31 - 32),
    segments=lambda job, split: [],
)
in_blocked(
    "10-join-without-headroom",
    "the register that joins segments exactly ends at the top of binary32, and overflows there",
    "BLK-SPLIT",
    "bfloat16 binary32",
    when=lambda job: is_split(job) and job.accumulator == BINARY32,
    witness=lambda at: at.dot(dict.fromkeys((0, 32), (2.0**64, 2.0**63)), split=32, alpha=0.25),
    join=lambda job, c, sums: running_sum(sums, _without_headroom),
)
fault(
    "10-edge-kernel-misses-padding",
    "packed rows are padded against cache aliasing if 256 divides K, unknown to the leftover rows",
    "OP-ELEMENT",
    f"{_LIBRARY} binary64",
    when=lambda job: (
        job.rows > 4 and job.rows % 4 > 1 and job.depth > 0 and job.depth % _PANEL == 0
    ),
    witness=lambda at: at.dot([(1, 1)] * _PANEL, (6, 1)),
    lines=_edge_pitch_unpadded,
)
in_blocked(
    "10-common-factor-taken-out",
    "where alpha equals beta, the bias is added in the accumulator and the sum is scaled once",
    "OP-EPILOGUE",
    f"{_LIBRARY} binary64",
    when=_has_common_factor,
    witness=lambda at: _with_epilogue(at, alpha=3, beta=3, bias=2 * at.edge),
    epilogue=lambda job, x, alpha, beta, bias: multiply(alpha, job.round(add(x, bias))),
)
in_blocked(
    "10-alpha-distributed",
    "alpha multiplies each segment exactly, so an infinite one meets a zero or both signs",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_split(job) and _has_infinite_alpha(job),
    witness=lambda at: at.dot({0: (2, 1), 32: (-1, 1)}, split=32, alpha=inf),
    join=kept_segments,
    epilogue=_alpha_distributed,
)
fault(
    "10-nan-fills-packed-pair",
    "16-bit results are made canonical after they are packed in pairs, so one NaN replaces both",
    "OP-ELEMENT",
    _LIBRARY,
    model=_NanFillsPair,
    when=lambda job: job.result.bits == 16 and job.columns > 1 and _may_give_nan(job),
    witness=lambda at: at.product([[1]], [[nan, 1]], out_format="bfloat16"),
)
in_blocked(
    "10-short-rows-share-instruction",
    "two rows of a short K share one block against a block-diagonal B, whose zeros spread a NaN",
    "OP-ELEMENT",
    _NARROW,
    when=lambda job: (
        is_unscaled(job) and job.rows > 1 and 0 < job.depth <= job.length // 2 and has_special(job)
    ),
    witness=lambda at: at.product([[nan], [1]], [[1]]),
    inner=_rows_share_instruction,
)
in_blocked(
    "10-bias-in-idle-lane",
    "an unscaled bias in B's format rides in an idle lane of the last block, as a product with 1",
    "OP-EPILOGUE",
    "bfloat16 binary16",
    when=_bias_fits_idle_lane,
    witness=lambda at: at.dot(
        [(64, 64), (2**-6, 2**-6)], bias=tensor(-4096, at.name), out_format=at.name
    ),
    inner=_bias_in_idle_lane,
    bias_term=lambda job, beta, bias: ZERO,
)
in_blocked(
    "10-segments-restart-in-panel",
    "the loop over segments lies inside that over panels of 256, and starts afresh in each",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_split(job) and job.depth > _PANEL and _PANEL % job.setting("split"),
    witness=lambda at: at.dot({192: (256, 256), 256: (2**-4, 2**-4)}, c=-65536, split=96),
    segments=_segments_within_panels,
)
in_blocked(
    "10-worker-keeps-accumulator",
    "segments are dealt round 8 workers, and each adds its next to the accumulator of its last",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_split(job) and job.depth > _WORKERS * job.setting("split"),
    witness=lambda at: at.dot({32 * _WORKERS: (1, 1)}, c=at.edge, bias=-at.edge, split=32),
    inner=_workers_keep_accumulators,
)
