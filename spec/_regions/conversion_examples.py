"""Worked examples of rounding and of quantization (clauses 4 and 11)."""

from collections.abc import Sequence
from math import inf, nan

from spec._regions.notation import (
    code_of,
    codes_row,
    example_table,
    hexadecimal,
    number,
    value_of,
    with_code,
)
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, E4M3, E8M0, UE4M3, format_named
from stdmm.core.operands import pieces
from stdmm.core.quantization import (
    SCALE_RULES,
    largest_magnitude,
    nvfp4_tensor_scale,
    quantize_block,
)
from stdmm.core.rounding import MODES, Stochastic, convert
from stdmm.core.scaling import NVFP4, SCALED_FORMATS
from stdmm_conformance.files.markdown import table

CONVERSIONS: list[tuple[str, bool, list[float]]] = [
    ("bfloat16", False, [1 + 2**-8, -(1 + 3 * 2**-8), 1 + 2**-9]),
    ("binary16", False, [65519, 65520, -(2**-25)]),
    ("e5m2", False, [-61440]),
    ("e4m3", False, [464, 465, -inf]),
    ("e4m3", True, [465, -inf]),
    ("e4m3fnuz", False, [-(2**-11)]),
    ("e2m1", False, [2.5, inf]),
    ("ue4m3", False, [-1, -(2**-11)]),
    ("mxint8-element", False, [-2, -3]),
    ("uint8", False, [2.5, -1]),
]
MX_BLOCKS: list[tuple[str, list[float]]] = [
    ("mxfp4", [4, -1.25, -0.125]),
    ("mxfp4", [5, -1.25, -0.125]),
    ("mxfp4", [6.5, -1.25, -0.125]),
    ("mxfp4", [7, -1.25, -0.125]),
    ("mxfp8-e4m3", [480, 1]),
    ("mxfp8-e4m3", [2**-130, 2**-149]),
    ("mxint8", [-1.9921875, 1]),
    ("mxfp4", [0.0, -0.0]),
    ("mxfp4", [-1, inf]),
]


def rounding() -> str:
    rows = [
        [number(value_of(x)), f"`{name}`" + (", saturating" if saturate else "")]
        + [hexadecimal(convert(value_of(x), format, mode, saturate), format) for mode in MODES]
        for name, saturate, values in CONVERSIONS
        for format in [format_named(name)]
        for x in values
    ]
    header = ["Value", "Into", *(f"`{mode}`" for mode in MODES)]
    return f"The code that conversion gives in each mode:\n\n{table(header, rows)}"


def stochastic() -> str:
    rows = [
        [number(x)] + [with_code(convert(x, E4M3, Stochastic(r, 2)), E4M3) for r in range(4)]
        for x in map(value_of, (1.015625, 1.03125, -1.109375, 464))
    ]
    header = ["Value", *(f"$R = {r}$" for r in range(4))]
    return f"Stochastic conversion into `e4m3`, with $N = 2$:\n\n{table(header, rows)}"


def _mx_cell(name: str, block: Sequence[float], rule: str) -> str:
    scaled, values = SCALED_FORMATS[name], list(map(value_of, block))
    codes, scale = quantize_block(values, scaled, rule, ["rne"] * len(values))
    elements = " ".join(hexadecimal(code, scaled.element) for code in codes)
    return f"{hexadecimal(scale, E8M0)}: {elements}"


def mx() -> str:
    rows = [
        [f"`{name}`", ", ".join(number(value_of(x)) for x in block)]
        + [_mx_cell(name, block, rule) for rule in SCALE_RULES]
        for name, block in MX_BLOCKS
    ]
    return (
        "Each row is one short block, under `rne`. Each rule's column holds the scale's code, and "
        "after the colon the elements' codes.\n\n"
        + table(["Format", "Block", *(f"`{rule}`" for rule in SCALE_RULES)], rows)
    )


def _nvfp4_example(title: str, tensor: Sequence[float], given: float | None = None) -> str:
    values = list(map(value_of, tensor))
    g = nvfp4_tensor_scale(largest_magnitude(values)) if given is None else code_of(given, BINARY32)
    rows = [codes_row("$g$", [g], BINARY32)]
    for index, span in enumerate(pieces(range(len(values)), NVFP4.block)):
        block = [values[k] for k in span]
        codes, scale = quantize_block(
            block, NVFP4, "floor", ["rne"] * len(block), decode(g, BINARY32)
        )
        rows += [
            codes_row(f"block {index}", [code_of(tensor[k], BINARY32) for k in span], BINARY32),
            codes_row("its scale", [scale], UE4M3),
            codes_row("its elements", codes, NVFP4.element),
        ]
    return example_table(title, rows)


def nvfp4() -> str:
    return "".join(
        [
            _nvfp4_example("NVFP4 with a computed tensor scale.", [10, -3, *[0] * 14, 1, 0.25]),
            _nvfp4_example(
                "NVFP4 with a given tensor scale: both clamps.", [4096, -1, *[0] * 14, 2**-9], 1
            ),
            _nvfp4_example("NVFP4: a value beside a NaN sets $g$.", [nan, 21, *[0] * 14, 3]),
        ]
    )
