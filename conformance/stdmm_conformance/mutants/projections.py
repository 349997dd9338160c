"""Faults in the last rounding, and in the bits of special results."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.encoding import encode, largest
from stdmm.core.rounding import convert, round_to
from stdmm.core.values import FINITE, NOT_A_NUMBER, Value, exceeds, is_zero
from stdmm_conformance.mutants.arithmetic import flushed, shifted, to_bits
from stdmm_conformance.mutants.models.base import Faults, with_attributes
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.operations.question import Answer

wrong = Faults(Product)
_library, _further = wrong.where(scope=LIBRARY), wrong.where(scope=ANY)
_nan = wrong.where(requirement="SPC-CANONICAL")
_mode = _library.where(requirement="RND-MODE")
_saturation = _further.where(requirement="RND-SATURATE")


def _nan_as(code: Callable[[Product], int], job: Product, y: Value) -> int:
    return code(job) if y.kind == NOT_A_NUMBER else Product.project(job, y)


def _copies_c(copied: Callable[[Product, Array], Any], job: Product) -> Answer | None:
    answer, c = Product.answer(job), job.inputs.get("c")
    if answer and c is not None and c.format == job.result and len(job.inputs) <= 5:
        return {"d": np.where(copied(job, answer["d"]), c.codes, answer["d"])}
    return answer


_nan(
    "nan-all-ones",
    "the NaN has every fraction bit set",
    project=partial(_nan_as, lambda job: job.result.sign_mask - 1),
)
_nan(
    "nan-negative",
    "the NaN has its sign bit set",
    project=partial(_nan_as, lambda job: (job.result.nan_code or 0) | job.result.sign_mask),
)
_nan(
    "nan-payload-kept",
    "a NaN in c keeps its bits",
    answer=partial(_copies_c, lambda job, d: np.isnan(job.inputs["c"].binary64())),
)
wrong(
    "empty-copies-addend",
    "with K = 0, c is copied as it is",
    "OP-EMPTY",
    answer=partial(_copies_c, lambda job, d: job.depth == 0),
)
wrong(
    "negative-zero-addend-kept",
    "a c of -0 stays -0 when every product is zero",
    "SPC-ZERO",
    answer=partial(_copies_c, lambda job, d: (job.inputs["c"].binary64() == 0) & (d == 0)),
)
_library(
    "underflow-keeps-sign",
    "a negative result that underflows is -0",
    "SPC-ZERO",
    project=lambda job, y: (
        Product.project(job, y)
        if is_zero(y)
        else convert(y, job.result, job.setting("rounding"), job.setting("saturate"))
    ),
)
_further(
    "zero-negative-when-down",
    "an exact zero is -0 when rounding down, as in IEEE 754",
    "SPC-ZERO",
    project=lambda job, y: (
        job.result.sign_mask
        if is_zero(y) and job.setting("rounding") == "rdn"
        else Product.project(job, y)
    ),
)
wrong(
    "result-flushed",
    "a subnormal result is flushed",
    "FMT-SUBNORMAL",
    final=lambda job, y: flushed(
        round_to(y, job.result, job.setting("rounding"), job.saturates(y)), job.result
    ),
)
for mode, fault in (
    ("rtz", "the result is cut, not rounded"),
    ("rna", "the result's ties go away from zero"),
):
    _mode(
        f"result-{mode}",
        fault,
        rounding=lambda job, y, asked, mode=mode: mode if asked == "rne" else asked,
    )
_mode(
    "result-no-sticky",
    "the last rounding sees two more bits, and no sticky bit",
    final=lambda job, y: to_bits(y, job.result.precision + 2, "rtz"),
)
_mode(
    "result-subnormal-twice",
    "a subnormal result is first rounded to full precision",
    final=lambda job, y: to_bits(y, job.result.precision, job.setting("rounding")),
)
_library(
    "result-saturates",
    "a finite result saturates unasked",
    "RND-OVERFLOW",
    saturates=lambda job, y: job.setting("saturate") or y.kind == FINITE,
)
_library(
    "overflow-before-result",
    "anything above the largest value overflows, before rounding",
    "RND-OVERFLOW",
    final=lambda job, y: (
        shifted(y, 1) if y.kind == FINITE and exceeds(y, largest(job.result)) else y
    ),
)
_further(
    "mode-ignored", "the rounding mode is ignored", "RND-MODE", read=with_attributes(rounding="rne")
)
_further(
    "up-and-down-swapped",
    "rup and rdn go by magnitude",
    "RND-MODE",
    rounding=lambda job, y, asked: (
        {"rup": "rdn", "rdn": "rup"}.get(asked, asked) if y.negative else asked
    ),
)
_saturation("saturation-ignored", "saturate is ignored", read=with_attributes(saturate=False))
_saturation(
    "infinity-not-saturated",
    "saturate leaves an infinity as it is",
    saturates=lambda job, y: job.setting("saturate") and y.kind == FINITE,
)
_saturation(
    "nan-saturated",
    "saturate turns a NaN into the largest value",
    project=lambda job, y: (
        encode(largest(job.result), job.result)
        if y.kind == NOT_A_NUMBER and job.setting("saturate")
        else Product.project(job, y)
    ),
)
