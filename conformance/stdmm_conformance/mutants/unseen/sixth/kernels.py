"""Faults of the epilogue, of split K, and of kernels that depend on the shape."""

from functools import partial
from math import inf, isfinite, isnan, nan

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import BINARY16, BINARY64, E4M3, E4M3FNUZ
from stdmm.core.rounding import round_to
from stdmm.core.values import FINITE, NAN, NOT_A_NUMBER, ONE, Value, add, finite, infinity, is_zero
from stdmm_conformance.mutants.arithmetic import Values
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import has_special, is_floating, is_unscaled
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked, in_exact
from stdmm_conformance.operations.question import Answer, Question

_in_library = partial(fault, scope=LIBRARY)
_LIBRARY = "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3 binary32"
_TILE, _GROUP, _PANEL = 32, 8, 256


def _zero_signed_by_alpha(job: Product, y: Value) -> int:
    is_negative = is_zero(y) and job.entry("alpha", ONE).negative
    return job.result.sign_mask if is_negative else Product.project(job, y)


def _invalid_noted(job: Product, x: Value, alpha: Value, beta: Value, bias: Value | None) -> Value:
    y = Product.epilogue(job, x, alpha, beta, bias)
    read = (x, alpha) if bias is None or is_zero(beta) else (x, alpha, beta, bias)
    job.kept = y.kind == NOT_A_NUMBER and all(z.kind != NOT_A_NUMBER for z in read)
    return y


def _bias_rebiased(job: Product, beta: Value, bias: Value) -> Value:
    if bias.kind != FINITE:
        code = job.fetch("bias", job.row, job.column)
        bias = finite(1024 + code % 1024, 6)._replace(negative=code >= 0x8000)
    return Product.bias_term(job, beta, bias)


def _clamped_at_448(job: Product, y: Value) -> Value:
    is_beyond = round_to(y, E4M3, "rne").kind != FINITE
    return round_to(y, E4M3, saturate=True) if is_beyond else y


class _GroupedTiles(Product):
    def answer(self) -> Answer | None:
        found = self.right or super().answer()
        if found is None:
            return None
        d, (down, across) = found["d"].copy(), (-(-n // _TILE) for n in (self.rows, self.columns))
        i, j = np.indices(d.shape) // _TILE
        worker = i // _GROUP * _GROUP * across + j * _GROUP + i % _GROUP
        d[worker >= down * across] = 0
        return {"d": d}


def _quarters(x: Array) -> list[Array]:
    even = np.pad(x, [(0, n % 2) for n in x.shape])
    return [quarter for half in np.vsplit(even, 2) for quarter in np.hsplit(half, 2)]


def _strassen(left: Array, right: Array) -> Array:
    (a, b, c, d), (e, f, g, h) = _quarters(left), _quarters(right)
    with np.errstate(all="ignore"):
        p, q, r, s = (a + d) @ (e + h), (c + d) @ e, a @ (f - h), d @ (g - e)
        t, u, v = (a + b) @ h, (c - a) @ (e + f), (b - d) @ (g + h)
        return np.block([[p + s - t + v, r + t], [q + s, p - q + r + u]])


def _specials_by_strassen(job: Product, c: Value, terms: Values) -> Value:
    if job.kept is None:
        job.kept = _strassen(*(job.inputs[side].binary64() for side in "ab"))
    if isfinite(s := float(job.kept[job.row, job.column])):
        return Product.exact_sum(job, c, terms)
    return add(c, NAN if isnan(s) else infinity(s < 0))


def _one_infinity(at: Place) -> Question:
    a = np.ones((_TILE, _TILE))
    a[0, 0] = inf
    return at.product(a, np.ones(a.shape))


def _flags_of_last_panel(job: Product, c: Value, terms: Values) -> Value:
    last = (job.depth - 1) // _PANEL * _PANEL
    return Product.exact_sum(
        job, c, [x for k, x in enumerate(terms) if k >= last or x.kind == FINITE]
    )


_in_library(
    "6-zero-signed-by-alpha",
    "zero is made +0 before the epilogue, where a negative alpha with no bias makes it -0 again",
    "SPC-ZERO",
    f"{_LIBRARY} binary64",
    when=lambda job: (
        "alpha" in job.inputs and "bias" not in job.inputs and job.result.has_negative_zero
    ),
    witness=lambda at: at.dot([(0, 1)], alpha=-1),
    project=_zero_signed_by_alpha,
)
_in_library(
    "6-epilogue-makes-default-nan",
    "NaN inputs are made canonical, but a NaN that the epilogue creates is the host's negative one",
    "SPC-CANONICAL",
    f"{_LIBRARY} binary64",
    when=lambda job: job.result.has_infinity and {"alpha", "bias"} & job.inputs.keys(),
    witness=lambda at: at.dot([(1, 1)], alpha=inf, bias=-inf),
    epilogue=_invalid_noted,
    project=lambda job, y: Product.project(job, y) | job.result.sign_mask * job.kept,
)
_in_library(
    "6-nan-beta-is-zero",
    "the test for a nonzero beta is an ordered comparison, so a NaN beta drops the bias",
    "OP-BETA-ZERO",
    f"{_LIBRARY} binary64",
    when=lambda job: "bias" in job.inputs and job.entry("beta", ONE).kind == NOT_A_NUMBER,
    witness=lambda at: at.dot([(1, 1)], beta=nan, bias=1),
    bias_term=lambda job, beta, bias: Product.bias_term(job, beta, None),
)
_in_library(
    "6-bias-widened-by-rebiasing",
    "a binary16 bias is widened by a shift and a factor of 2^112, so infinity and NaN turn finite",
    "SPC-NAN",
    "binary16",
    when=lambda job: "bias" in job.inputs and job.inputs["bias"].format == BINARY16,
    witness=lambda at: at.dot([(1, 1)], bias=tensor(nan, "binary16"), out_format="binary16"),
    bias_term=_bias_rebiased,
)
fault(
    "6-fnuz-clamped-at-448",
    "saturation is a clamp before the converter, and e4m3fnuz is given the limit of e4m3",
    "RND-SATURATE",
    _LIBRARY,
    when=lambda job: job.result == E4M3FNUZ and job.setting("saturate"),
    witness=lambda at: at.dot([(16, 16)], out_format="e4m3fnuz", saturate=True),
    final=_clamped_at_448,
    saturates=lambda job, y: False,
    scope=ANY,
)
in_blocked(
    "6-split-by-its-logarithm",
    "the kernel is given split as a shift count, so it is rounded down to a power of two",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_floating(job) and (job.setting("split") or 1).bit_count() > 1,
    witness=lambda at: at.dot({64: (1, 1), 96: (1, 1)}, c=at.edge, split=96),
    segments=lambda job, split: Product.segments(job, 1 << split.bit_length() - 1),
    scope=LIBRARY,
)
_in_library(
    "6-short-group-of-tiles",
    "past 256 rows, tiles of 32 are dealt in groups 8 high, and a short last group loses columns",
    "OP-ELEMENT",
    f"{_LIBRARY} binary64",
    model=_GroupedTiles,
    when=lambda job: job.rows > _TILE * _GROUP and job.columns > _TILE,
    witness=lambda at: at.dot([(1, 1)], (257, 33)),
)
in_exact(
    "6-strassen-spreads-specials",
    "from 32 each way, a step of Strassen's method is exact but spreads infinities and NaNs",
    "OP-ELEMENT",
    "bfloat16 binary16 e5m2 binary32",
    when=lambda job: (
        min(job.rows, job.columns, job.depth) >= _TILE
        and is_unscaled(job)
        and BINARY64 not in job.formats
        and has_special(job)
    ),
    witness=_one_infinity,
    exact_sum=_specials_by_strassen,
)
in_exact(
    "6-flags-of-last-panel",
    "long registers last from one panel of 256 to the next, but flags of NaN and infinity do not",
    "SPC-NAN",
    f"{_LIBRARY} binary64",
    when=lambda job: job.depth > _PANEL and has_special(job),
    witness=lambda at: at.dot({0: (nan, 1), _PANEL: (1, 1)}),
    exact_sum=_flags_of_last_panel,
)
