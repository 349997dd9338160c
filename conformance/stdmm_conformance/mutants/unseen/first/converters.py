"""Faults of conversion, of quantization, and of the causal product that rests on them."""

from math import nan

from stdmm.core.encoding import largest
from stdmm.core.formats import BINARY16, E4M3FNUZ, E5M2FNUZ
from stdmm.core.operands import Operand
from stdmm.core.quantization import largest_magnitude
from stdmm.core.rounding import Rounding, round_unbounded
from stdmm.core.values import FINITE, Value, floor_log2
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, is_subnormal, shifted
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.base import with_attributes
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import (
    in_causal,
    in_conversion,
    in_quantization,
    stochastic,
)

_MX = "mxfp4 mxfp8-e4m3 mxfp8-e5m2"


def _random_before_denormalizing(job: Converter, x: Value, rounding: Rounding) -> int:
    if not is_subnormal(x, job.format):
        return Converter.code(job, x, rounding)
    places = job.format.emin - floor_log2(x)
    normal = round_unbounded(shifted(x, places), job.format, rounding)
    return Converter.code(job, shifted(normal, -places), "rtz")


def _sign_kept_on_underflow(job: Converter, x: Value, rounding: Rounding) -> int:
    code = Converter.code(job, x, rounding)
    return code | job.format.sign_mask if x.negative and is_ordinary(x) else code


def _amax_by_its_field(job: Quantizer, values: Values) -> Values:
    amax = largest_magnitude(values)
    if not is_subnormal(amax, BINARY16):
        return values
    return [shifted(x, BINARY16.emin - 1 - floor_log2(amax)) for x in values]


def _special_blocks_skipped(job: Quantizer, values: Values) -> int:
    blocks = (row[k : k + 16] for row in job.values for k in range(0, len(row), 16))
    clean = [block for block in blocks if all(x.kind == FINITE for x in block)]
    return Quantizer.tensor_scale(job, [x for block in clean for x in block])


def _cache_ignores_rule(job: Causal, name: str, index: int, stop: int) -> Operand:
    if name == "p":
        return Causal.past(job, name, index, stop)
    default = Causal(with_attributes(scale_rule="floor")(job, job.question))
    default.lines = job.lines
    return default.past(name, index, stop)


in_conversion(
    "1-random-before-denormalizing",
    "random bits are added at a normal number's last place, and a subnormal is then cut",
    "RND-STOCHASTIC",
    "e4m3 e5m2 binary16 e2m1",
    when=lambda job: "random" in job.inputs and not job.format.twos_complement,
    witness=lambda at: at.conversion(
        1.5 * 2.0 ** at.pair.formats[0].least_exponent, **stochastic(255)
    ),
    code=_random_before_denormalizing,
)
in_conversion(
    "1-saturation-by-exponent",
    "saturation is judged from the source's exponent, so the top binade can still overflow",
    "RND-SATURATE",
    "e4m3 e5m2 binary16 bfloat16",
    when=lambda job: job.setting("saturate"),
    witness=lambda at: at.conversion(
        1.999999 * 2.0 ** floor_log2(largest(at.pair.formats[0])), saturate=True
    ),
    saturates=lambda job, x: x.kind != FINITE or floor_log2(x) > floor_log2(largest(job.format)),
)
in_conversion(
    "1-fnuz-underflow-keeps-sign",
    "a negative value that rounds to zero keeps its sign bit, which in an fnuz format is NaN",
    "CVT-ZERO",
    "e4m3fnuz e5m2fnuz",
    when=lambda job: job.format in (E4M3FNUZ, E5M2FNUZ),
    witness=lambda at: at.conversion(-(2**-30)),
    code=_sign_kept_on_underflow,
)
in_quantization(
    "1-amax-by-its-field",
    "the exponent of a binary16 amax is read from its field, even where it is subnormal",
    "QNT-FLOOR",
    f"{_MX} mxint8",
    when=lambda job: job.source.format == BINARY16 and not is_nvfp4(job),
    witness=lambda at: at.quantization(tensor(2**-20, "binary16")),
    scanned=_amax_by_its_field,
)
in_quantization(
    "1-pair-shares-random-bits",
    "elements are converted in pairs, and both use the random bits of the first",
    "QNT-ELEMENT",
    f"{_MX} nvfp4",
    when=lambda job: "random" in job.inputs,
    witness=lambda at: at.quantization([6, 1 + 2**-5], **stochastic(0, 255)),
    asked=lambda job, row, column: Quantizer.asked(job, row, column & ~1),
)
in_quantization(
    "1-special-blocks-skipped",
    "the tensor's amax is reduced from those of the blocks, less any with a NaN or an infinity",
    "QNT-TENSOR",
    "nvfp4",
    when=lambda job: is_nvfp4(job) and "tensor_scale" not in job.inputs,
    witness=lambda at: at.quantization([nan, 8] + [1] * 15),
    tensor_scale=_special_blocks_skipped,
)
in_causal(
    "1-cache-quantized-late",
    "the kernel for one token quantizes a full tile only after it has served the next token",
    "CAU-TOKEN",
    "mxfp4 mxfp8-e4m3 nvfp4",
    when=lambda job: len(job.inputs["p"].codes) == 1 and job.setting("offset", 0) % 32 == 0,
    witness=lambda at: at.attention({0: (1, 1 + 2**-10), 32: (1, 0)}),
    boundary=lambda job, position, row: max(position - 32, 0),
)
in_causal(
    "1-cache-ignores-rule",
    "the scale rule reaches P alone, and V is always quantized under floor",
    "CAU-STEPS",
    _MX,
    when=lambda job: job.setting("scale_rule", "floor") != "floor",
    witness=lambda at: at.attention({0: (1, 1.99), 32: (1, 0)}, scale_rule="rceil"),
    past=_cache_ignores_rule,
)
