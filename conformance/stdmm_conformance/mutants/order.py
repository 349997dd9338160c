"""Faults in the length and order of blocks, and in split K."""

from functools import partial

from stdmm.core.blocked import block_length
from stdmm.core.operands import pieces
from stdmm.core.values import ZERO, total
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.arithmetic import running_sum, to_bits
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import LIBRARY

wrong = Faults(Product)
_length = wrong.in_blocked.where(requirement="BLK-LENGTH")
_order = wrong.in_blocked.where(requirement="BLK-ORDER", needs=(need.NARROW,))
_split = wrong.in_blocked.where(requirement="BLK-SPLIT", scope=LIBRARY)


for name, length in (
    ("half", lambda n: n // 2),
    ("one-less", lambda n: n - 1),
    ("one", lambda n: 1),
):
    _length(
        f"block-length-{name}",
        "blocks are too short",
        needs=(need.NARROW,),
        blocks=lambda job, segment, length=length: pieces(segment, max(length(job.length), 1)),
    )
for name, length in (("double", lambda n: 2 * n), ("one-more", lambda n: n + 1)):
    _length(
        f"block-length-{name}",
        "blocks are too long",
        blocks=lambda job, segment, length=length: pieces(segment, length(job.length)),
    )


@_order.step("blocks")
def _blocks_from_the_end(job: Product, segment: range) -> list[range]:
    """the short block comes first"""
    return [
        range(max(stop - job.length, segment.start), stop)
        for stop in range(segment.stop, segment.start, -job.length)
    ][::-1]


wrong.in_blocked(
    "blocks-descending",
    "blocks are added in descending order",
    "BLK-ORDER",
    blocks=lambda job, segment: list(pieces(segment, job.length))[::-1],
)


@_order.step("blocks")
def _blocks_interleaved(job: Product, segment: range) -> list[range]:
    """even and odd k form separate blocks"""
    return [
        half
        for pair in pieces(segment, 2 * job.length)
        for half in (pair[0::2], pair[1::2])
        if half
    ]


_order(
    "tail-one-by-one",
    "a short last block is added one product at a time",
    blocks=lambda job, segment: [
        part
        for block in pieces(segment, job.length)
        for part in ([block] if len(block) == job.length else pieces(block, 1))
    ],
)
mixed = named("e4m3+bfloat16 tf32+e5m2 int8+bfloat16 bfloat16+mxfp4 bfloat16+binary32")
_length(
    "length-of-narrower",
    "the block length follows the narrower operand",
    formats=mixed,
    blocks=lambda job, segment: pieces(segment, max(block_length(x, x) for x in job.formats)),
)
_split("split-ignored", "split is ignored", segments=lambda job, split: [range(job.depth)])
_split(
    "split-as-count",
    "split is taken for a number of segments",
    segments=lambda job, split: list(
        pieces(range(job.depth), -(-job.depth // (job.setting("split") or 1)) or 1)
    ),
)
_split("split-c-in-each", "c starts every segment", start=lambda job, c, segment: c)
_split(
    "split-c-apart",
    "with a split, c is added to the segments' sum",
    start=lambda job, c, segment: ZERO,
    join=lambda job, c, sums: total([c, *sums]),
)
for bits in (24, 53):
    _split(
        f"split-joined-{bits}",
        f"the segments are added with {bits} bits",
        join=lambda job, c, sums, bits=bits: (
            sums[0] if len(sums) == 1 else running_sum([ZERO, *sums], partial(to_bits, bits=bits))
        ),
    )
