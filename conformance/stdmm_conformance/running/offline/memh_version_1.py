"""The numbers of version 1 of `memh`. Testbenches depend on each, so nothing here ever changes."""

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
    "operation": ("matmul", "convert", "quantize", "causal_matmul"),
    "profile": ("exact", "blocked"),
    "rounding": ("rne", "rna", "rtz", "rup", "rdn", "rto", "stochastic"),
    "scale_rule": ("floor", "ceil", "even", "rceil"),
    "format": (
        *("binary64", "binary32", "tf32", "binary16", "bfloat16", "e5m2", "e4m3", "e5m2fnuz"),
        *("e4m3fnuz", "e3m2", "e2m3", "e2m1", "mxint8-element", "int8", "uint8", "int4", "uint4"),
        *("int32", "e8m0", "ue4m3"),
    ),
}
"""Each name's number is its place, counting from 1."""
STATUSES = ("result", "unsupported", "error")
