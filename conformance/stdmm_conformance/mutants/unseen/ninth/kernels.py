"""Faults of the epilogue, of split K, and of kernels that depend on the shape."""

from math import ceil, nan

from stdmm.core.encoding import step_exponent
from stdmm.core.formats import BINARY32
from stdmm.core.rounding import round_to
from stdmm.core.values import (
    INFINITE,
    NOT_A_NUMBER,
    ONE,
    ZERO,
    Value,
    add,
    infinity,
    is_multiple,
    is_zero,
    total,
)
from stdmm_conformance.mutants.arithmetic import flushed, is_ordinary, is_subnormal, jammed
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import distinct_values, is_split, is_unscaled
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked
from stdmm_conformance.operations.question import Question

_LIBRARY = "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3 binary32"
_BAND, _PANEL = 64, 256


def _with_epilogue(at: Place, **numbers: float) -> Question:
    """One product of 2, with these inputs in the accumulator's format."""
    inputs = {name: tensor(x, at.pair.accumulator.name) for name, x in numbers.items()}
    return at.dot([(2, 1)], shape=(1, 1), **inputs)


def _is_past_first_band(job: Product, row: Line) -> bool:
    return job.row >= _BAND


def _overflows_before_bias(job: Product, scaled: Value) -> Value:
    rounded = round_to(scaled, job.accumulator)
    return rounded if rounded.kind == INFINITE else scaled


def _overflow_witness(at: Place) -> Question:
    large = 2.0 ** (1 - at.pair.accumulator.emin)
    return _with_epilogue(at, alpha=large, bias=-large)


def _may_give_nan(job: Product) -> bool:
    return job.right is None or bool((job.right["d"] == job.result.nan_code).any())


def _is_alpha_nearly_one(job: Product) -> bool:
    alpha = job.inputs.get("alpha")
    if alpha is None or alpha.codes.size != 1:
        return False
    return bool(0 < abs(alpha.binary64().item() - 1) < 1e-5)


def _odd_from_stale_flag(job: Product, y: Value) -> Value:
    if job.column == 0:
        job.kept = False
    if not is_ordinary(y):
        return y
    step = step_exponent(y, BINARY32)
    job.kept |= not is_multiple(y, step)
    if job.kept and is_multiple(y, step + 1):
        return add(y, y._replace(significand=1, exponent=step))
    return jammed(y, step + 1)


def _workers_flush(job: Product, a: Line, b: Line, c: Value) -> Value:
    if job.row >= _BAND:
        a, b = (x._replace(values=[flushed(y, job.accumulator) for y in x.values]) for x in (a, b))
    return Product.inner(job, a, b, c)


def _last_panel_reused(job: Product, a: Line, b: Line, c: Value) -> Value:
    if job.row >= _BAND:
        last = b.values[(job.depth - 1) // _PANEL * _PANEL :]
        b = b._replace(values=[*last, *[ZERO] * (_PANEL - len(last)), *b.values[_PANEL:]])
    return Product.inner(job, a, b, c)


fault(
    "9-overflow-before-bias",
    "overflow is flagged as soon as x is scaled by alpha, though the bias could bring it back",
    "OP-EPILOGUE",
    f"{_LIBRARY} binary64",
    when=lambda job: (
        {"alpha", "bias"} <= job.inputs.keys() and job.result.bits <= job.accumulator.bits
    ),
    witness=_overflow_witness,
    alpha_term=_overflows_before_bias,
    scope=LIBRARY,
)
in_blocked(
    "9-split-taken-as-hint",
    "split is taken for a tuning hint, and dropped once D's tiles of 32 occupy all 8 workers",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_split(job) and ceil(job.rows / 32) * ceil(job.columns / 32) >= 8,
    witness=lambda at: at.dot({64: (1, 1), 96: (1, 1)}, (225, 1), c=at.edge, split=64),
    segments=lambda job, split: [range(job.depth)],
    scope=LIBRARY,
)
fault(
    "9-idle-clamp-drops-nan",
    "with no activation, the fused clamp runs between the infinities, and its maximum drops a NaN",
    "SPC-NAN",
    f"{_LIBRARY} binary64",
    when=lambda job: job.result.has_infinity and _may_give_nan(job),
    witness=lambda at: at.dot([(nan, 1)]),
    final=lambda job, y: infinity(True) if y.kind == NOT_A_NUMBER else y,
    scope=LIBRARY,
)
fault(
    "9-alpha-nearly-one",
    "the test that skips the scaling compares one alpha with 1 to a tolerance of 1e-5",
    "OP-EPILOGUE",
    f"{_LIBRARY} binary64",
    when=_is_alpha_nearly_one,
    witness=lambda at: _with_epilogue(at, alpha=1 + 2**-20),
    alpha=lambda job, alpha, scales: Product.alpha(job, ONE, scales),
    scope=LIBRARY,
)
fault(
    "9-inexact-flag-cleared-by-row",
    "16-bit results pass through binary32, made odd by an inexact flag that is cleared once a row",
    "OP-ELEMENT",
    _LIBRARY,
    when=lambda job: job.result.bits == 16 and job.columns > 1,
    witness=lambda at: at.dot([(1, 1)], (1, 2), bias=[2**24, 256], out_format="bfloat16"),
    final=_odd_from_stale_flag,
    scope=LIBRARY,
)
fault(
    "9-mode-set-in-one-thread",
    "the rounding mode is set in the calling thread alone, and others take the rows from 64 on",
    "RND-MODE",
    f"{_LIBRARY} binary64",
    when=lambda job: job.rows > _BAND and job.setting("rounding") in ("rtz", "rup", "rdn"),
    witness=lambda at: at.dot([(1, 1)], (_BAND + 1, 1), bias=at.edge, rounding="rup"),
    is_reached=_is_past_first_band,
    rounding=lambda job, y, asked: asked if job.row < _BAND else "rne",
    scope=ANY,
)
fault(
    "9-pool-reads-subnormals-as-zero",
    "denormals-are-zero is cleared for the caller but not for the pool, which has rows from 64 on",
    "FMT-SUBNORMAL",
    "bfloat16 binary32 binary64",
    when=lambda job: (
        job.rows > _BAND and any(is_subnormal(x, job.accumulator) for x in distinct_values(job))
    ),
    witness=lambda at: at.dot([(2.0 ** (at.pair.accumulator.emin - 1), 4)], (_BAND + 1, 1)),
    is_reached=_is_past_first_band,
    inner=_workers_flush,
    scope=LIBRARY,
)
fault(
    "9-packed-panel-taken-for-first",
    "each further band of 64 rows reuses B's packed panel, which past K = 256 is not the first",
    "OP-ELEMENT",
    f"{_LIBRARY} binary64",
    when=lambda job: is_unscaled(job) and job.rows > _BAND and job.depth > _PANEL,
    witness=lambda at: at.dot({0: (1, 1), _PANEL: (1, 2)}, (_BAND + 1, 1)),
    is_reached=_is_past_first_band,
    inner=_last_panel_reused,
    scope=LIBRARY,
)
in_blocked(
    "9-nan-marks-unused-slot",
    "the workspace of split K marks unused slots with NaN, so the join passes over a NaN segment",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_split(job) and _may_give_nan(job),
    witness=lambda at: at.dot({0: (1, 1), 32: (nan, 1)}, split=32),
    join=lambda job, c, sums: total(x for x in sums if x.kind != NOT_A_NUMBER),
    scope=LIBRARY,
)
fault(
    "9-beta-classified-unsigned",
    "beta's sign is masked so that -0 counts as zero, and -1 then picks the kernel for a beta of 1",
    "OP-EPILOGUE",
    f"{_LIBRARY} binary64",
    when=lambda job: "bias" in job.inputs and is_zero(add(job.entry("beta", ONE), ONE)),
    witness=lambda at: _with_epilogue(at, beta=-1, bias=1),
    bias_term=lambda job, beta, bias: bias,
    scope=LIBRARY,
)
fault(
    "9-zero-beta-skips-addend",
    "one predicate guards the loads of c and of the bias, so a zero beta drops both",
    "OP-BETA-ZERO",
    _LIBRARY,
    when=lambda job: {"c", "bias"} <= job.inputs.keys() and is_zero(job.entry("beta", ONE)),
    witness=lambda at: _with_epilogue(at, c=1, beta=0, bias=1),
    addend=lambda job, c: ZERO,
    scope=LIBRARY,
)
fault(
    "9-tensor-scales-only-in-pairs",
    "between two nvfp4 operands, the epilogue with tensor scales is chosen only if both have one",
    "SCL-TENSOR",
    "nvfp4",
    when=lambda job: (
        job.question.operands == ("nvfp4", "nvfp4")
        and ("a_tensor_scale" in job.inputs) != ("b_tensor_scale" in job.inputs)
    ),
    witness=lambda at: at.dot([(1, 1)], a_tensor_scale=2),
    alpha=lambda job, alpha, scales: alpha,
    scope=ANY,
)
