"""From the named attributes and inputs of annex I to an operation, checked by OP-VALID."""

from causal import causal_product
from errors import Invalid, Unsupported, require
from formats import BINARY32, INT32, INTEGERS, NARROW, NVFP4, UE4M3, WIDE, named, scaled_named
from inner import accumulator_format
from later_questions import LATER_OPERATIONS
from lines import Line, as_scale
from operation import Attributes, are_integers, default_result, element
from quantization import Quantizer, computed_tensor_scale
from rounding import convert, is_representable, modes_for
from tensors import Tensor
from values import ONE, multiply


class Fields(dict):
    """Attributes or inputs by name. The lack of a required one makes the request invalid."""

    def __missing__(self, name):
        raise Invalid(f"{name} is required")


def number(attributes, name):
    return int(attributes[name]) if name in attributes else None


def saturates(attributes):
    word = attributes.get("saturate", "false")
    require(word in ("true", "false"), "saturate is true or false")
    return word == "true"


def product_attributes(attributes, a, b):
    name = attributes.get("out_format")
    return Attributes(
        attributes.get("profile", "exact"),
        named(name) if name else default_result(a.format, b.format),
        attributes.get("rounding", "rne"),
        saturates(attributes),
        number(attributes, "split"),
    )


def tensor_scale(tensor):
    require(tensor.format is BINARY32 and tensor.shape == (1, 1), "not a binary32 scalar")
    return tensor.at(0, 0)


def operand(name, attributes, inputs):
    """The rows of A or the columns of B, and the operand's tensor scale."""
    tensor, scales = inputs[name], inputs.get(f"{name}_scales")
    require(tensor.format in WIDE | NARROW | INTEGERS, "not an operand format")
    order, take = (1, Tensor.row) if name == "a" else (-1, Tensor.column)
    count, length = tensor.shape[::order]
    scaled = None
    if f"{name}_scaled" in attributes or scales:
        scaled, scales = scaled_named(attributes[f"{name}_scaled"]), inputs[f"{name}_scales"]
        require((tensor.format, scales.format) == scaled[:2], "not the block-scaled format")
        blocks = -(-length // scaled.length)
        require(scales.shape[::order] == (count, blocks), "not the scales of SCL-LAYOUT")
    g = ONE
    if given := inputs.get(f"{name}_tensor_scale"):
        require(scaled and scaled.scale is UE4M3, "a tensor scale needs ue4m3 scales")
        require("c" not in inputs, "a tensor scale excludes an addend")
        g = as_scale(tensor_scale(given))
    lines = [
        Line(tensor.format, take(tensor, i), scaled, take(scales, i) if scaled else ())
        for i in range(count)
    ]
    return lines, g


def check_terms(terms, a, b, attributes):
    """The shapes and formats of c, alpha, beta and the bias."""
    integers = are_integers(a.format, b.format)
    if attributes.result is INT32:
        require(integers and terms.keys() <= {"c"}, "int32 needs integers and no epilogue")
    for name, term in terms.items():
        fits = term.rows in (1, a.rows) and term.columns in (1, b.columns)
        require(term.shape == (1, 1) if name == "beta" else fits, f"{name} has the wrong shape")
    if "c" in terms and (integers or attributes.profile == "blocked"):
        fmt = INT32 if integers else accumulator_format(a.format, b.format)
        require(all(is_representable(v, fmt) for v in terms["c"].values()), f"c is not {fmt.name}")


def answer_matmul(attributes, inputs):
    a, b = inputs["a"], inputs["b"]
    require(a.columns == b.rows, "shapes do not agree")
    chosen = product_attributes(attributes, a, b)
    terms = {name: inputs[name] for name in ("c", "alpha", "beta", "bias") if name in inputs}
    check_terms(terms, a, b, chosen)
    rows, g_a = operand("a", attributes, inputs)
    columns, g_b = operand("b", attributes, inputs)
    g = multiply(g_a, g_b)
    d = []
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            own = {name: term.at(i, j) for name, term in terms.items()}
            own["alpha"] = multiply(own.get("alpha", ONE), g)
            d.append(element(row, column, chosen, **own))
    return {"d": d}


def value_modes(attributes, inputs):
    x, random = inputs["x"], inputs.get("random")
    require(random is None or random.shape == x.shape, "each value has one R")
    # R is never negative, so its int32 code is read as unsigned.
    randoms = random.codes if random else None
    width = number(attributes, "random_width")
    return modes_for(len(x.codes), attributes.get("rounding", "rne"), width, randoms)


def answer_convert(attributes, inputs):
    x, fmt = inputs["x"], named(attributes["out_format"])
    modes = value_modes(attributes, inputs)
    return {"d": convert(x.codes, x.format, fmt, modes, saturates(attributes))}


def quantizer_for(attributes, given, fallback=None):
    """`fallback` holds the values that set NVFP4's tensor scale, where they may."""
    scaled, rule = scaled_named(attributes["scaled"]), attributes.get("scale_rule", "floor")
    if scaled != NVFP4:
        require(given is None, "only NVFP4 has a tensor scale")
        return Quantizer(scaled, rule)
    require(given or fallback, "NVFP4 needs tensor scales here")
    g = tensor_scale(given) if given else computed_tensor_scale(fallback.values())
    return Quantizer(scaled, rule, g)


def answer_quantize(attributes, inputs):
    x, modes = inputs["x"], value_modes(attributes, inputs)
    quantizer = quantizer_for(attributes, inputs.get("tensor_scale"), x)
    elements, scales = [], []
    for i in range(x.rows):
        own = modes[i * x.columns : (i + 1) * x.columns]
        row_elements, row_scales = quantizer.line(x.format, x.row(i), own)
        elements += row_elements
        scales += row_scales
    g = BINARY32.encode(quantizer.tensor_scale)
    return {"elements": elements, "scales": scales, "tensor_scale": [g]}


def answer_causal(attributes, inputs):
    p, v = inputs["p"], inputs["v"]
    quantizers = [quantizer_for(attributes, inputs.get(f"{name}_tensor_scale")) for name in "pv"]
    offset = number(attributes, "offset") or 0
    return {"d": causal_product(p, v, *quantizers, offset, product_attributes(attributes, p, v))}


# Each operation, with the names of its attributes and of its inputs.
OPERATIONS = {
    "matmul": (
        answer_matmul,
        "profile out_format rounding saturate split a_scaled b_scaled",
        "a a_scales a_tensor_scale b b_scales b_tensor_scale c alpha beta bias",
    ),
    "convert": (answer_convert, "out_format rounding random_width saturate", "x random"),
    "quantize": (
        answer_quantize,
        "scaled scale_rule rounding random_width",
        "x tensor_scale random",
    ),
    "causal_matmul": (
        answer_causal,
        "profile out_format scaled scale_rule offset",
        "p p_tensor_scale v v_tensor_scale",
    ),
    **LATER_OPERATIONS,
}


def answer(operation, attributes, inputs):
    """The codes of each output, by name."""
    if operation not in OPERATIONS:
        raise Unsupported(f"unknown operation {operation}")
    function, attribute_names, input_names = OPERATIONS[operation]
    unknown = (attributes.keys() - attribute_names.split()) | (inputs.keys() - input_names.split())
    if unknown:
        raise Unsupported(f"unknown {' '.join(sorted(unknown))}")
    return function(Fields(attributes), Fields(inputs))
