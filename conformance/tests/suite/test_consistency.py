"""A case whose inputs do not fit each other is refused, and no target is blamed."""

import pytest

from stdmm import InputError
from stdmm_conformance.suite.storage import case_from_json


def zeros(format, rows, columns):
    return {"format": format, "shape": [rows, columns], "hex": " ".join("0" * rows * columns)}


def product(**changes):
    """A is mxfp4, 2 by 40, and B is plain."""
    inputs = {"a": zeros("e2m1", 2, 40), "a_scales": zeros("e8m0", 2, 2), "b": zeros("e4m3", 40, 3)}
    attributes = {"profile": "exact", "out_format": "binary32", "rounding": "rne"}
    return {
        **{"id": "my/case", "level": "smoke", "requirements": ["SCL-EXACT"], "fault": "Any."},
        "operation": "matmul",
        "attributes": attributes | {"saturate": False, "a_scaled": "mxfp4"},
        "inputs": inputs | changes,
        "expected": {"d": "0 0 0 0 0 0"},
    }


def test_alpha_may_broadcast():
    case = case_from_json(product(alpha=zeros("binary32", 1, 3)), "mine.json")
    assert case.question.operands == ("mxfp4", "e4m3")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"b": zeros("e4m3", 41, 3)}, "K is 41 in b, but 40 in a"),
        ({"b_scales": zeros("e8m0", 2, 3)}, "b_scales means nothing without b_scaled"),
        ({"b_tensor_scale": zeros("binary32", 1, 1)}, "b_tensor_scale means nothing without"),
        ({"a_scales": zeros("e8m0", 2, 1)}, "K/a_scaled is 1 in a_scales, but 2 in its format"),
        ({"a_scales": zeros("e8m0", 1, 2)}, "M is 1 in a_scales, but 2 in a"),
        ({"a_scales": zeros("ue4m3", 2, 2)}, "a_scales is ue4m3, but mxfp4 has e8m0"),
        ({"a": zeros("e4m3", 2, 40)}, "a is e4m3, but mxfp4 has e2m1"),
    ],
)
def test_a_misfit_is_named(changes, message):
    with pytest.raises(InputError, match=f"mine.json, case my/case: {message}"):
        case_from_json(product(**changes), "mine.json")
