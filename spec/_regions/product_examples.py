"""Worked examples of products (clauses 5 to 10, and 12)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf, nan

from spec._regions.notation import code_of, codes_row, example_table, value_of
from spec._regions.typesetting import typeset
from stdmm.core.causal import causal_element
from stdmm.core.formats import BFLOAT16, BINARY32, INT32, format_named
from stdmm.core.operands import Operand
from stdmm.core.operation import PROFILES, Attributes, element
from stdmm.core.scaling import scaled_format_named


def plain(values: Sequence[float], name: str = "bfloat16") -> Operand:
    format = format_named(name)
    return Operand(format, [code_of(x, format) for x in values])


def scaled(values: Sequence[float], name: str, *scales: float, g: float | None = None) -> Operand:
    format = scaled_format_named(name)
    return Operand(
        format.element,
        [code_of(x, format.element) for x in values],
        format,
        [code_of(x, format.scale) for x in scales],
        None if g is None else code_of(g, BINARY32),
    )


def _operand_rows(name: str, operand: Operand) -> list[list[str]]:
    rows = [codes_row(name, operand.codes, operand.format)]
    if operand.scaled is not None:
        rows.append(codes_row("its scales", operand.scale_codes, operand.scaled.scale))
    if operand.tensor_scale_code is not None:
        rows.append(codes_row("its tensor scale", [operand.tensor_scale_code], BINARY32))
    return rows


@dataclass(frozen=True)
class Example:
    """One element of a product. `inputs` may hold c, alpha, beta and bias."""

    title: str
    a: Operand
    b: Operand
    inputs: Mapping[str, float] = field(default_factory=dict)
    attributes: Attributes = field(default_factory=Attributes)

    def result(self, profile: str) -> int:
        inputs = {name: value_of(x) for name, x in self.inputs.items()}
        return element(self.a, self.b, replace(self.attributes, profile=profile), **inputs)

    def markdown(self) -> str:
        result = self.attributes.result
        held_in = INT32 if result == INT32 else BINARY32
        rows = [
            *_operand_rows("$a$", self.a),
            *_operand_rows("$b$", self.b),
            *(
                codes_row(typeset(name), [code_of(x, held_in)], held_in)
                for name, x in self.inputs.items()
            ),
            *(codes_row(f"$d$, `{name}`", [self.result(name)], result) for name in PROFILES),
        ]
        return example_table(typeset(self.title), rows)


def zeros(count: int) -> list[float]:
    return [0.0] * count


H = 1.5 * 2**17
SPLIT = plain([4096, *zeros(31), 1, *zeros(15), 1])
EXAMPLES = {
    "profile": [
        Example("The window's last bit.", plain([2**17, 1, -(2**17)]), plain([2**17, 1, 2**17])),
        Example("One bit past the window.", plain([2**18, 1, -(2**18)]), plain([2**17, 1, 2**17])),
        Example("$E$ sums the operands' exponents.", plain([H, 1, -H]), plain([H, 1, H])),
        Example(
            "The same large products, factored otherwise.",
            plain([2**18, 1.5, -H]),
            plain([1.125 * 2**17, 1, H]),
        ),
        Example(
            "The cut is toward zero.", plain([2**17, -1.5, -(2**17)]), plain([2**17, 1, 2**17])
        ),
        Example(
            "Subnormal exponents go by value.",
            plain([2**-24, 2**-24, -(2**-24)], "binary16"),
            plain([2**10, 2**-24, 2**10], "binary16"),
        ),
        Example(
            "The addend is outside the window, and $S$ is not rounded first.",
            plain([1, 2**-12]),
            plain([1, 2**-12]),
            {"c": 2**24},
        ),
        Example(
            "One rounding a block.",
            plain([4096, 1, *zeros(14), 1]),
            plain([4096, 1, *zeros(14), 1]),
        ),
        Example(
            "A narrow result passes through the accumulator.",
            plain([1, 2**-8, 2**-15]),
            plain([1, 1, 2**-15]),
            attributes=Attributes(result=BFLOAT16),
        ),
        Example(
            "Wide operands round after every product.",
            plain([4096, 1, 1], "binary32"),
            plain([4096, 1, 1]),
        ),
        Example("Two small terms, with no split.", SPLIT, SPLIT),
        Example(
            "Two small terms, with a split of 32.", SPLIT, SPLIT, attributes=Attributes(split=32)
        ),
    ],
    "epilogue": [
        Example(
            "The epilogue rounds once.",
            plain([1, 2**-23]),
            plain([1, 1]),
            {"alpha": 1 + 2**-23, "beta": -1, "bias": 1 + 2**-22},
        ),
        Example("A zero beta hides the bias.", plain([2]), plain([3]), {"beta": 0, "bias": nan}),
        Example("A zero alpha is no shortcut.", plain([inf]), plain([1]), {"alpha": 0}),
    ],
    "special": [
        Example("Products do not overflow.", plain([2**64, 2**64]), plain([2**64, -(2**64)])),
        Example(
            "The accumulator does overflow.",
            plain([2**64, *zeros(15), 2**64]),
            plain([2**64, *zeros(15), -(2**64)]),
        ),
        Example(
            "An overflowed accumulator meets the other infinity.",
            plain([2**64, *zeros(15), inf]),
            plain([2**64, *zeros(15), -1]),
        ),
        Example("There is no negative zero.", plain([-(2**-100)]), plain([2**-100])),
    ],
    "integer": [
        Example(
            title,
            plain([127, -128], "int8"),
            plain([255, 1], "uint8"),
            {"c": 2**31 - 1},
            Attributes(result=INT32, saturate=saturate),
        )
        for title, saturate in (
            ("A sum that wraps.", False),
            ("The same sum, with saturation.", True),
        )
    ],
    "scale": [
        Example(
            "MX operands of two formats, with a short last block.",
            scaled([6, 0.5, *zeros(30), 1], "mxfp4", 2**10, 2**-2),
            scaled([448, 2**-9, *zeros(30), 1], "mxfp8-e4m3", 2**3, 1),
        ),
        Example(
            "NVFP4: two runs share one rounding, and tensor scales follow.",
            scaled([4, *zeros(31), 1, *zeros(15), 1], "nvfp4", 256, 1, 0.25, 0.25, g=0.5),
            scaled([4, *zeros(31), 1, *zeros(15), 1], "nvfp4", 256, 1, 0.25, 0.25, g=3),
        ),
        Example(
            "Each run has its own window.",
            scaled([2**15, -(2**15), *zeros(14), 2**-16], "mxfp8-e5m2", 1),
            scaled([2**15, 2**15, *zeros(14), 2**-16], "e5m2-ue4m3-16", 1, 1),
        ),
        Example("A NaN scale on zeros.", scaled([0, 0], "mxfp4", nan), plain([1, 1])),
    ],
}


def products(topic: str) -> str:
    introduction = (
        "Each floating result is rounded under `rne`. An input that is not shown is absent.\n\n"
    )
    return introduction + "".join(example.markdown() for example in EXAMPLES[topic])


def causal() -> str:
    p, v = plain([0.3125] * 34), plain([1.25] * 31 + [48, 1.25, nan])
    rows = [*_operand_rows("each row of $P$", p), *_operand_rows("the column of $V$", v)]
    for position in (30, 31, 32, 33):
        for profile in PROFILES:
            attributes = Attributes(profile)
            code = causal_element(p, v, position, scaled_format_named("mxfp4"), "floor", attributes)
            rows.append(codes_row(f"$i = {position}$, `{profile}`", [code], BINARY32))
    return (
        "With `mxfp4` and `floor`. The rows at positions 30 and 31 quantize nothing. From position "
        "32 on, the first block is quantized, and its 48 turns the other values of $V$ there into "
        "zeros. Only the last row reads the NaN.\n\n"
    ) + example_table("Four rows of a causal product.", rows)
