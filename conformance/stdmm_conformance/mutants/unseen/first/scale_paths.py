"""Faults in how scales are fetched, multiplied and applied."""

from math import nan

from stdmm.core.formats import BFLOAT16, BINARY16, E8M0, UE4M3, Format
from stdmm.core.rounding import round_to
from stdmm.core.values import FINITE, ZERO, Value, floor_log2, is_zero, multiply
from stdmm_conformance.mutants.arithmetic import shifted
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.places import Place, fault
from stdmm_conformance.operations.question import Question, Tensor

_SCALED = "mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4"


def _scales(job: Product) -> list[Tensor]:
    return [job.inputs[name] for name in ("a_scales", "b_scales") if name in job.inputs]


def _count(job: Product, side: str) -> int:
    """How many scales each line of this side has."""
    given = job.inputs.get(f"{side}_scales")
    return given.codes.shape[side == "a"] if given else 0


def _has_format(job: Product, side: str, format: Format) -> bool:
    return f"{side}_scales" in job.inputs and job.inputs[f"{side}_scales"].format == format


def _partial_word_stale(job: Product, side: str) -> list[Line]:
    lines, whole = Product.lines(job, side), _count(job, side) // 4 * 4
    if side == "a":
        return lines
    stale = slice(whole - 4, _count(job, side) - 4)
    return [x._replace(scales=[*x.scales[:whole], *x.scales[stale]]) for x in lines]


def _fifth_scale_differs(at: Place) -> Question:
    scaled = at.pair.scaled[1]
    assert scaled
    return at.dot({4 * scaled.block: (1, 1)}, scales=(1, [[1]] * 4 + [[2]]))


def _tile_stride_floored(job: Product, side: str) -> list[Line]:
    lines, count = Product.lines(job, side), _count(job, side)
    if side == "b":
        return lines
    padding = job.scale(0, job.inputs["a_scales"].format)

    def fetched(row: int, number: int) -> Value:
        band, tile = divmod(row // 128 * (count // 4) + number // 4, count // 4 + 1)
        index = 4 * tile + number % 4
        return lines[128 * band + row % 128].scales[index] if index < count else padding

    return [x._replace(scales=[fetched(i, n) for n in range(count)]) for i, x in enumerate(lines)]


def _dequantized_to_bfloat16(job: Product, side: str) -> list[Line]:
    def through(x: Value, scale: Value) -> Value:
        if scale.kind != FINITE:
            return x
        return shifted(round_to(multiply(x, scale), BFLOAT16), -floor_log2(scale))

    lines = Product.lines(job, side)
    if not _has_format(job, side, E8M0):
        return lines
    return [
        line._replace(values=[through(x, line.scales[k // 32]) for k, x in enumerate(line.values)])
        for line in lines
    ]


def _has_far_scale(job: Product) -> bool:
    return any(x.format == E8M0 and ((x.codes < 16) | (x.codes > 239)).any() for x in _scales(job))


fault(
    "1-partial-scale-word-stale",
    "B's scales come four to a word, and a last word that is not full leaves the one before",
    "SCL-LAYOUT",
    _SCALED,
    when=lambda job: _count(job, "b") > 4 and _count(job, "b") % 4,
    witness=_fifth_scale_differs,
    lines=_partial_word_stale,
)
fault(
    "1-scale-tile-stride-floored",
    "A's scales lie in tiles of 128 rows by 4, and the count of tiles across is rounded down",
    "SCL-LAYOUT",
    _SCALED,
    when=lambda job: job.rows > 128 and _count(job, "a") % 4,
    witness=lambda at: at.dot([(1, 1)], (129, 1), scales=([[1]] * 128 + [[2]], 1)),
    lines=_tile_stride_floored,
)
fault(
    "1-scale-product-in-binary16",
    "two ue4m3 scales are multiplied in binary16, which is exact until it overflows",
    "SCL-SPECIAL",
    "nvfp4",
    when=lambda job: all(_has_format(job, side, UE4M3) for side in "ab"),
    witness=lambda at: at.dot([(1, 1)], scales=(448, 448)),
    scale_product=lambda job, a, b: round_to(multiply(a, b), BINARY16),
)
fault(
    "1-dequantized-to-bfloat16",
    "elements take their e8m0 scales in bfloat16, which is exact but for the ends of its range",
    "SPC-PRODUCT",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp4",
    when=_has_far_scale,
    witness=lambda at: at.dot([(4, 1)], scales=(2.0**127, 2**-100)),
    lines=_dequantized_to_bfloat16,
)
fault(
    "1-zero-scale-beats-nan",
    "the scale multiplier tests for zero before NaN, so a zero scale hides a NaN scale",
    "SCL-SPECIAL",
    "nvfp4 e4m3-binary32-128",
    when=lambda job: any(x.format != E8M0 and not x.codes.all() for x in _scales(job)),
    witness=lambda at: at.dot([(1, 1)], scales=(0, nan)),
    scale_product=lambda job, a, b: ZERO if is_zero(a) or is_zero(b) else multiply(a, b),
)
fault(
    "1-vector-alpha-drops-tensor-scales",
    "tensor scales are folded into the scalar alpha, which a vector alpha replaces",
    "SCL-TENSOR",
    "nvfp4",
    scope=ANY,
    when=lambda job: (
        job.inputs.keys() & {"a_tensor_scale", "b_tensor_scale"}
        and "alpha" in job.inputs
        and job.inputs["alpha"].codes.size > 1
    ),
    witness=lambda at: at.dot([(1, 1)], (1, 2), alpha=[2, 3], a_tensor_scale=2),
    alpha=lambda job, alpha, scales: alpha,
)
