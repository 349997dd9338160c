"""Faults in fetching and applying block scales."""

import math
from collections.abc import Iterable, Sequence

from stdmm.core.encoding import decode
from stdmm.core.values import ZERO, Value, add, finite, multiply
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants.blind.witnesses import dot, product
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY

wrong = Faults(Product)


wrong.in_blocked(
    "scales-restart-in-segment",
    "each segment of split K reads its scales from the start of the line",
    "SCL-LAYOUT",
    formats=named("mxfp8-e4m3 mxfp4 nvfp4"),
    scope=ANY,
    witness=dot({32: (1, 1)}, "mxfp4", a_scales=[1, 2], b_scales=[[1], [1]], split=32),
    scales=lambda job, a, b, k: Product.scales(job, a, b, k % (job.setting("split") or job.depth)),
)
wrong(
    "scale-index-by-shift",
    "a scale's index is found by a shift, as if G were a power of two",
    "SCL-LAYOUT",
    formats=named("e4m3-binary32-96"),
    witness=dot({64: (1, 1), 96: (0, 0)}, "e4m3-binary32-96", a_scales=[1, 2], b_scales=[[1], [1]]),
    scale_index=lambda job, k, block: k >> block.bit_length() - 1,
)


@wrong.step(
    "scales",
    "SCL-BLOCKED",
    formats=named("mxfp8-e4m3 mxfp8-e5m2 mxfp4 mxint8"),
    witness=dot([(1, 1)], "mxfp4", a_scales=2**-70, b_scales=2**-70),
)
def _scale_sum_saturates(job: Product, a: Line, b: Line, k: int) -> Value:
    """the two e8m0 scales are merged into one, whose exponent saturates"""
    both = Product.scales(job, a, b, k)
    return finite(1, min(max(both.exponent, -127), 127)) if both.significand == 1 else both


@wrong.step(
    "inner",
    "SCL-LAYOUT",
    formats=named("nvfp4"),
    witness=product([[1], [1]], [1], "nvfp4", a_scales=[[1], [math.nan]], b_scales=1),
)
def _scale_read_past_row(job: Product, a: Line, b: Line, c: Value) -> Value:
    """a last block of one run reads a second scale from the next row, to multiply zeros by"""
    if a.group == 16 and len(a.scales) % 2 and job.row + 1 < job.rows:
        beyond = decode(job.fetch("a_scales", job.row + 1, 0), job.inputs["a_scales"].format)
        c = add(c, multiply(ZERO, beyond))
    return Product.inner(job, a, b, c)


@wrong.in_blocked.step(
    "runs",
    "SCL-BLOCKED",
    formats=named("e5m2-ue4m3-16"),
    witness=dot(
        {0: (256, 256), 1: (-256, 256), 16: (2**-12, 2**-12)},
        "e5m2-ue4m3-16",
        a_scales=[1, 1],
        b_scales=[[1], [1]],
    ),
)
def _equal_scales_share_window(
    job: Product, a: Line, b: Line, block: range
) -> Iterable[Sequence[int]]:
    """two runs whose scales have the same product are summed in one window"""
    is_even = job.scales(a, b, block[0]) == job.scales(a, b, block[-1])
    return [block] if is_even else Product.runs(job, a, b, block)
