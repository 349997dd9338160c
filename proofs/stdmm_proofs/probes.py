"""Valid requests on plain integers, to see whether a mutant raises where the core does not."""

from itertools import product
from typing import Any


def _rounding(core: Any) -> None:
    formats, values, rounding = core.formats.FORMATS, core.values, core.rounding
    inputs = [values.finite(n, 0) for n in (0, 17, -17, 1 << 200)] + [values.infinity(True)]
    for name, x in product(("e4m3", "e5m2", "int8", "ue4m3"), inputs):
        core.encoding.is_representable(x, formats[name])
        for how in *rounding.MODES, rounding.Stochastic(3, 4):
            core.encoding.decode(rounding.convert(x, formats[name], how), formats[name])


def _products(core: Any) -> None:
    formats, make, one = core.formats, core.operands.Operand, core.values.ONE
    operands = [make(formats.FORMATS[x], [0, 1] * 20) for x in ("int8", "bfloat16", "binary32")]
    operands += [make(formats.E5M2, [0x7C, 2] * 20)]
    operands += [make(formats.E2M1, [9, 2] * 20, core.scaling.NVFP4, [8, 9, 10], 0x40000000)]
    for x, profile, split in product(operands, ("exact", "blocked"), (None, 32)):
        attributes = core.operation.Attributes(profile, split=split)
        core.operation.element(x, operands[1], attributes, bias=one)
        core.operation.element(x, x, attributes)
    attributes = core.operation.Attributes(result=formats.INT32, saturate=True)
    for c in core.values.ZERO, core.values.finite(2**31 - 1, 0):
        core.operation.element(operands[0], operands[0], attributes, c)


def _quantization(core: Any) -> None:
    formats, quantization = core.formats, core.quantization
    quantization.nvfp4_tensor_scale(core.values.ONE)
    for name, last in product(("mxint8", "nvfp4"), (0, 0x7F80)):
        to, g = core.scaling.SCALED_FORMATS[name], 0x3F800000 if name == "nvfp4" else None
        x = core.operands.Operand(formats.BFLOAT16, [0x3FFF] * 16 + [last] * 17, None, (), g)
        for rule in ("floor",) if g else quantization.SCALE_RULES:
            core.causal.causal_element(x, x, 32, to, rule, core.operation.Attributes())
        hows = [core.rounding.Stochastic(1, 2)] * 2
        quantization.quantize_block(x.values(range(2)), to, "floor", hows)


def raised_by(core: Any, only_import: bool = False) -> Exception | None:
    """What this copy of the core raises, on being imported or on one of the requests."""
    try:
        _ = core.causal, [format.sign_mask for format in core.formats.FORMATS.values()]
        for probe in () if only_import else (_rounding, _products, _quantization):
            probe(core)
    except Exception as error:  # A mutant can raise anything.
        return error
    return None
