"""The conformance classes of clause 13, and which questions belong to each."""

from stdmm_conformance.operations.question import Question

_EIGHT_BIT, _MX = ("e4m3", "e5m2"), ("mxfp8-e4m3", "mxfp8-e5m2", "mxfp4")

UNIT_PAIRS = {
    "unit-16": (("bfloat16", "bfloat16"), ("binary16", "binary16")),
    "unit-8": tuple((a, b) for a in _EIGHT_BIT for b in _EIGHT_BIT),
    "unit-mx": tuple((a, b) for a in _MX for b in _MX),
    "unit-nvfp4": (("nvfp4", "nvfp4"),),
}
LIBRARY_PAIRS = (*UNIT_PAIRS["unit-16"], *UNIT_PAIRS["unit-8"], ("binary32", "binary32"))
LIBRARY_RESULTS = ("binary32", "bfloat16", "binary16")
CLASSES = (*UNIT_PAIRS, "library-exact", "library-blocked")


def classes_of(question: Question) -> tuple[str, ...]:
    """The classes that cover this question. With none, it tests a further format or attribute."""
    attributes, inputs = question.attributes, question.inputs
    if question.operation != "matmul" or attributes["rounding"] != "rne" or attributes["saturate"]:
        return ()
    others = {name for name in inputs if name not in ("a", "b", "a_scales", "b_scales")}
    if any(inputs[name].format.name != "binary32" for name in others):
        return ()
    pair = question.operand_format("a"), question.operand_format("b")
    result = attributes["out_format"]
    found = []
    is_plain = others <= {"c"} and "split" not in attributes and result == "binary32"
    if is_plain and question.profile == "blocked":
        found += [name for name, pairs in UNIT_PAIRS.items() if pair in pairs]
    if pair in LIBRARY_PAIRS and result in LIBRARY_RESULTS:
        found.append(f"library-{question.profile}")
    return tuple(found)
