"""Worked examples of compositions (clause 17), and of the annex's form for an exact sum."""

from collections.abc import Sequence
from math import inf, nan

from spec._regions.function_examples import held
from spec._regions.notation import code_of, codes_row, example_table, number, value_of
from spec._regions.product_examples import plain
from stdmm.core.encoding import decode, largest
from stdmm.core.formats import BFLOAT16, BINARY32, Format, format_named
from stdmm.core.functions import function
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.rows import row_operation
from stdmm.core.values import Value, finite, floor_log2, multiply, total, whole_units
from stdmm_conformance.files.markdown import table

_NARROW = Attributes(result=BFLOAT16)


def _given(name: str, numbers: Sequence[float], format: Format = BFLOAT16) -> list[str]:
    return codes_row(name, [code_of(x, format) for x in numbers], format)


CONVOLUTIONS = {
    "Convolution: the bias joins the sum before its one rounding.": ((256, 1, 2, 4), (1, 1, 2), 1),
    "Convolution: the padding is read.": ((1, 2, 3), (inf, 1, 1), 0),
}
"""The input, the kernel and the bias."""


def convolution(x: Sequence[float], w: Sequence[float], bias: float) -> list[int]:
    """One channel, with a stride and a dilation of 1, and one zero of padding at each end."""
    padded = [0, *x, 0]
    windows = (padded[u : u + len(w)] for u in range(len(padded) - len(w) + 1))
    return [element(plain(w), plain(window), _NARROW, bias=value_of(bias)) for window in windows]


QUERY, SCALE, MASK = (1, 2), 0.75, (0, -inf, -0.5, 0)
KEYS, VALUES = ((1, 0.5), (nan, nan), (-1, 2), (0.25, -1)), (3, inf, -2, 10)


def attention() -> list[tuple[str, list[int], Format]]:
    """The results of each step, at the positions that are kept."""

    def apply(name: str, codes: list[int], others: Sequence[float]) -> list[int]:
        pairs = zip(codes, held(others, BINARY32), strict=True)
        return [function(name, [decode(code, BINARY32), y], BINARY32) for code, y in pairs]

    kept = [t for t, entry in enumerate(MASK) if entry != -inf]
    scores = [element(plain(QUERY), plain(KEYS[t]), Attributes()) for t in kept]
    scaled = apply("multiply", scores, [SCALE] * len(kept))
    masked = apply("add", scaled, [MASK[t] for t in kept])
    weights = row_operation("softmax", [decode(code, BINARY32) for code in masked], BFLOAT16)
    p = [weights[kept.index(t)] if t in kept else 0 for t in range(len(MASK))]
    v = [x if t in kept else 0 for t, x in enumerate(VALUES)]
    return [
        ("step 1", scores, BINARY32),
        ("step 2", scaled, BINARY32),
        ("step 3", masked, BINARY32),
        ("step 4", weights, BFLOAT16),
        ("step 5", [element(Operand(BFLOAT16, p), plain(v), _NARROW)], BFLOAT16),
    ]


def compositions() -> str:
    text = (
        "All are in `exact`. Each convolution has one channel, a stride and a dilation of 1, and "
        "one zero of padding at each end.\n\n"
    )
    for title, (x, w, bias) in CONVOLUTIONS.items():
        given = [_given("$X$", x), _given("$W$", w), _given("bias", [bias])]
        output = codes_row("output", convolution(x, w, bias), BFLOAT16)
        text += example_table(title, [*given, output])
    rows = [_given("$Q$", QUERY), *(_given(f"$K$, row {t}", key) for t, key in enumerate(KEYS))]
    rows += [_given("$V$", VALUES), _given("scale", [SCALE], BINARY32), _given("mask", MASK)]
    rows += [codes_row(*step) for step in attention()]
    return text + example_table("Attention for one query. Position 1 is masked out.", rows)


def wire_sizes() -> str:
    rows = []
    for format in map(format_named, ("e4m3", "e5m2", "binary16", "bfloat16", "binary32")):
        q, top = 2 * format.least_exponent, floor_log2(multiply(largest(format), largest(format)))
        rows.append([f"`{format.name}`", f"${q}$", f"${-(-(top + 33 - q) // 32)}$"])
    return table(["Both operands", "$q$", "$J$"], rows)


def _digits(x: Value, q: int, count: int) -> list[int]:
    sign = -1 if x.negative else 1
    return [sign * (whole_units(x, q + 32 * j) % 2**32) for j in range(count)]


def wire_example() -> str:
    q, parts = -18, [finite(2**33 + 5, -18), finite(-(2**32 + 7), -18)]
    words = [[0, 0, 0, *_digits(x, q, 3)] for x in parts]
    words.append([sum(column) for column in zip(*words, strict=True)])
    names, sums = ("first device", "second device", "total"), [*parts, total(parts)]
    rows = [
        [name, number(x), ", ".join(f"${word}$" for word in own)]
        for name, x, own in zip(names, sums, words, strict=True)
    ]
    return f"With $q = {q}$ and $J = 3$:\n\n" + table(["Sum", "Value", "Words"], rows)
