"""What the records of several operations share: attributes, inputs, and pieces of a call."""

from typing import Any

from stdmm.arrays.codes import DTYPES, Array
from stdmm.core.blocked import accumulator_format
from stdmm.core.formats import BINARY32, FLOATING_RESULTS, INT32, Format, format_named
from stdmm.core.operation import PROFILES, is_integer_pair
from stdmm.core.quantization import SCALE_RULES
from stdmm.core.rounding import MODES
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.registry import Attribute, Axes, Input, Output

SCALED_NAME = {"$ref": "vectors.json#/$defs/scaled"}

PROFILE = Attribute("The profile.", {"enum": list(PROFILES)})
OUT_FORMAT = Attribute("The format of `d`.", {"$ref": "vectors.json#/$defs/format"})
SATURATE = Attribute("Whether the result saturates.", {"type": "boolean"}, is_option=True)
ROUNDING = {
    "rounding": Attribute("The rounding mode.", {"enum": [*MODES, "stochastic"]}),
    "random_width": Attribute(
        "N, for stochastic rounding.", {"type": "integer", "minimum": 1, "maximum": 64}, False
    ),
}
QUANTIZATION = {
    "scaled": Attribute("The block-scaled format to quantize into.", SCALED_NAME),
    "scale_rule": Attribute(
        "The scale rule. With NVFP4, which has its own, this is always floor.",
        {"enum": list(SCALE_RULES)},
    ),
}


def random_input(axes: Axes) -> Input:
    """The random bits of stochastic rounding."""
    description = (
        "R for each value, for stochastic rounding. R is the code, read as unsigned. "
        "The format, int32 or binary64, only gives the width."
    )
    return Input(description, axes, needed_with="random_width", is_raw=True)


def result(axes: Axes = ("M", "N")) -> dict[str, Output]:
    """The one output `d`, in the format that `out_format` names."""
    return {"d": Output("The result.", axes, lambda x: format_named(x.attributes["out_format"]))}


def default_result(a: Format, b: Format) -> Format:
    """The result format of a product that names none."""
    return INT32 if is_integer_pair(a, b) else accumulator_format(a, b)


def array(question: Question, name: str, keywords: dict[str, Any]) -> Array:
    """An input as an array. If no dtype tells its format, that is added to the keywords."""
    tensor = question.inputs[name]
    if tensor.format not in DTYPES:
        keywords[f"{name}_format"] = tensor.format.name
    return tensor.typed().copy()


def scalar(question: Question, name: str) -> Any:
    """An input of one entry, as a NumPy scalar."""
    return question.inputs[name].typed()[0, 0]


def changed(question: Question, **defaults: Any) -> dict[str, Any]:
    """The keywords for those of these attributes that differ from their defaults."""
    return {
        "arithmetic" if name == "profile" else name: question.attributes[name]
        for name, default in defaults.items()
        if question.attributes.get(name, default) != default
    }


def result_keywords(question: Question, *operands: str) -> dict[str, Any]:
    """The keyword for the result format, unless that is the default for these operands."""
    first, *others = {question.inputs[name].format for name in operands}
    default = first if first in FLOATING_RESULTS and not others else BINARY32
    return changed(question, out_format=default.name)


def rounding_keywords(question: Question) -> dict[str, Any]:
    """The keywords for the attributes `ROUNDING`, and for the random bits."""
    keywords = changed(question, rounding="rne", random_width=None)
    if "random" in question.inputs:
        keywords["random_bits"] = question.inputs["random"].codes.copy()
    return keywords
