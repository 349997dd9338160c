"""Faults in fetching and applying block scales."""

import math
from collections.abc import Iterable, Iterator, Sequence

from stdmm.core.encoding import decode
from stdmm.core.values import ZERO, Value, add, finite, multiply
from stdmm_conformance.mutants.blind.witnesses import dot, product
from stdmm_conformance.mutants.models.product import Line, Product, wrong, wrong_in_blocked
from stdmm_conformance.mutants.mutant import ANY, Mutant, named


def _scale_sum_saturates(job: Product, a: Line, b: Line, k: int) -> Value:
    both = Product.scales(job, a, b, k)
    return finite(1, min(max(both.exponent, -127), 127)) if both.significand == 1 else both


def _scale_read_past_row(job: Product, a: Line, b: Line, c: Value) -> Value:
    if a.group == 16 and len(a.scales) % 2 and job.row + 1 < job.rows:
        beyond = decode(job.fetch("a_scales", job.row + 1, 0), job.inputs["a_scales"].format)
        c = add(c, multiply(ZERO, beyond))
    return Product.inner(job, a, b, c)


def _equal_scales_share_window(
    job: Product, a: Line, b: Line, block: range
) -> Iterable[Sequence[int]]:
    is_even = job.scales(a, b, block[0]) == job.scales(a, b, block[-1])
    return [block] if is_even else Product.runs(job, a, b, block)


def mutants() -> Iterator[Mutant]:
    """Each fault."""
    yield wrong_in_blocked(
        "blind-scales-restart-in-segment",
        "each segment of split K reads its scales from the start of the line",
        "SCL-LAYOUT",
        formats=named("mxfp8-e4m3 mxfp4 nvfp4"),
        scope=ANY,
        witness=dot({32: (1, 1)}, "mxfp4", a_scales=[1, 2], b_scales=[[1], [1]], split=32),
        scales=lambda job, a, b, k: Product.scales(
            job, a, b, k % (job.setting("split") or job.depth)
        ),
    )
    yield wrong(
        "blind-scale-index-by-shift",
        "a scale's index is found by a shift, as if G were a power of two",
        "SCL-LAYOUT",
        formats=named("e4m3-binary32-96"),
        witness=dot(
            {64: (1, 1), 96: (0, 0)}, "e4m3-binary32-96", a_scales=[1, 2], b_scales=[[1], [1]]
        ),
        scale_index=lambda job, k, block: k >> block.bit_length() - 1,
    )
    yield wrong(
        "blind-scale-sum-saturates",
        "the two e8m0 scales are merged into one, whose exponent saturates",
        "SCL-BLOCKED",
        formats=named("mxfp8-e4m3 mxfp8-e5m2 mxfp4 mxint8"),
        witness=dot([(1, 1)], "mxfp4", a_scales=2**-70, b_scales=2**-70),
        scales=_scale_sum_saturates,
    )
    yield wrong(
        "blind-scale-read-past-row",
        "a last block of one run reads a second scale from the next row, to multiply zeros by",
        "SCL-LAYOUT",
        formats=named("nvfp4"),
        witness=product([[1], [1]], [1], "nvfp4", a_scales=[[1], [math.nan]], b_scales=1),
        inner=_scale_read_past_row,
    )
    yield wrong_in_blocked(
        "blind-equal-scales-share-window",
        "two runs whose scales have the same product are summed in one window",
        "SCL-BLOCKED",
        formats=named("e5m2-ue4m3-16"),
        witness=dot(
            {0: (256, 256), 1: (-256, 256), 16: (2**-12, 2**-12)},
            "e5m2-ue4m3-16",
            a_scales=[1, 1],
            b_scales=[[1], [1]],
        ),
        runs=_equal_scales_share_window,
    )
