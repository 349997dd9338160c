"""The record of a case in `cases.memh`. Testbenches depend on every position and number here."""

from collections.abc import Mapping

from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.files.documents import schema
from stdmm_conformance.operations.question import OPERATIONS, Question
from stdmm_conformance.targets.protocol.replies import word_count

VERSION = 1
FIELDS = {
    "operation": "The operation.",
    "profile": "The profile.",
    "rounding": "The rounding mode.",
    "saturate": "1 if the result saturates.",
    "split": "The segment length.",
    "out_format": "The format of `d`.",
    "result_words": "The number of codes in the answer.",
    "a_block": "The length of A's scale blocks.",
    "b_block": "The length of B's scale blocks.",
    "random_width": "N, for stochastic rounding.",
    "scale_rule": "The scale rule.",
    "offset": "The position of P's first row.",
    "scaled_element": "The element format to quantize into.",
    "scaled_scale": "The format of its scales.",
    "scaled_block": "The length of its scale blocks.",
}
INPUT_PARTS = ("format", "rows", "columns", "address")
_INPUT_NAMES = (
    *("a", "b", "c", "a_scales", "b_scales", "a_tensor_scale", "b_tensor_scale"),
    *("alpha", "beta", "bias", "x", "random", "tensor_scale"),
    *("p", "v", "p_tensor_scale", "v_tensor_scale"),
)
INPUTS = {name: len(FIELDS) + len(INPUT_PARTS) * i for i, name in enumerate(_INPUT_NAMES)}
RECORD = len(FIELDS) + len(INPUT_PARTS) * len(INPUTS)
CHOICES = {
    "operation": OPERATIONS,
    "profile": ("exact", "blocked"),
    "rounding": ("rne", "rna", "rtz", "rup", "rdn", "rto", "stochastic"),
    "scale_rule": ("floor", "ceil", "even", "rceil"),
    "format": tuple(schema("vectors")["$defs"]["format"]["enum"]),
}
STATUSES = ("result", "unsupported", "error")


def _number(kind: str, name: str) -> int:
    return CHOICES[kind].index(name) + 1


def _fields(question: Question) -> dict[str, int]:
    fields = {"result_words": word_count(question)}
    for name, value in {"operation": question.operation, **question.attributes}.items():
        if name == "scaled":
            scaled = scaled_format_named(value)
            fields["scaled_element"] = _number("format", scaled.element.name)
            fields["scaled_scale"] = _number("format", scaled.scale.name)
            fields["scaled_block"] = scaled.block
        elif name.endswith("_scaled"):
            fields[f"{name[0]}_block"] = scaled_format_named(value).block
        elif isinstance(value, str):
            fields[name] = _number(name.removeprefix("out_"), value)
        else:
            fields[name] = int(value)
    return fields


def record(question: Question, addresses: Mapping[str, int]) -> list[int]:
    """The words of one case, whose inputs start at these addresses of `data.memh`."""
    fields = _fields(question)
    words = [fields.get(name, 0) for name in FIELDS] + [0] * (RECORD - len(FIELDS))
    for name, tensor in question.inputs.items():
        parts = _number("format", tensor.format.name), *tensor.codes.shape, addresses[name]
        words[INPUTS[name] : INPUTS[name] + len(parts)] = parts
    return words


def header(stamp: int, cases: int, data_words: int) -> str:
    """The text of `bundle.svh`."""
    values = {"version": VERSION, "cases": cases, "record": RECORD, "data_words": data_words}
    values |= {name: place for place, name in enumerate(FIELDS)}
    values |= {f"in_{name}": place for name, place in INPUTS.items()}
    values |= {name: place for place, name in enumerate(INPUT_PARTS)}
    for kind, names in (CHOICES | {"status": STATUSES}).items():
        values |= {f"{kind}_{name}": number for number, name in enumerate(names, 1)}
    lines = [
        "// The sizes and layout of cases.memh and data.memh. Include it inside a module.",
        "/* verilator lint_off UNUSEDPARAM */",
        f"localparam logic [63:0] STDMM_STAMP = 64'h{stamp:016x};",
        *(f"localparam int STDMM_{x.upper().replace('-', '_')} = {n};" for x, n in values.items()),
        "/* verilator lint_on UNUSEDPARAM */",
    ]
    return "\n".join(lines) + "\n"
