"""What the build computes, against values worked out from the text."""

import re
from fractions import Fraction

import pytest

from spec._regions import conversion_examples
from spec._regions.notation import code_of, number, value_of
from spec._regions.product_examples import EXAMPLES
from stdmm.core.encoding import decode
from stdmm.core.formats import BFLOAT16, format_named

BIG = 2**24
INF, NAN = float("inf"), float("nan")
# For each example in turn, the results of exact and of blocked.
RESULTS = {
    "profile": [
        *[(1, 1), (1, 0), (1, 1), (1.5, 0), (-1.5, -1), (2**-48, 2**-48), (BIG + 2, BIG + 2)],
        *[(BIG + 2, BIG), (1 + 2**-7, 1), (BIG + 2, BIG), (BIG + 2, BIG), (BIG + 2, BIG + 2)],
    ],
    "epilogue": [(2**-46, 2**-46), (6, 6), (NAN, NAN)],
    "special": [(0, 0), (0, INF), (-INF, NAN), (0, 0)],
    "integer": [(2**31 - 1 + 127 * 255 - 128 - 2**32,) * 2, (2**31 - 1,) * 2],
    "scale": [(2688 * 2**13 + 8,) * 2, (1.5 * 2**20 + 0.25,) * 2, (2**-32,) * 2, (NAN, NAN)],
}


@pytest.mark.parametrize("topic", EXAMPLES)
def test_product_examples_show_what_their_titles_say(topic):
    for example, expected in zip(EXAMPLES[topic], RESULTS[topic], strict=True):
        codes = [code_of(x, example.attributes.result) for x in expected]
        assert [example.result("exact"), example.result("blocked")] == codes, example.title


def test_mx_examples_tell_every_two_scale_rules_apart():
    rows = [line.split("|")[3:7] for line in conversion_examples.mx().splitlines() if "`mx" in line]
    assert len(set(zip(*rows, strict=True))) == 4


@pytest.mark.parametrize(
    "x", [1, -3, 0.0625, 2**-149, 1.5 * 2**17, 2**24 + 2, 1 + 2**-23, 3.4028234663852886e38, 0.1]
)
def test_printed_numbers_are_exact(x):
    text = number(value_of(x)).strip("$").replace(r"\cdot", "*")
    text = re.sub(r"[\d.]+", r"Fraction('\g<0>')", text).replace("^{", "**(").replace("}", ")")
    assert eval(text) == Fraction(x)


def test_an_example_cannot_hold_a_value_that_its_format_lacks():
    with pytest.raises(ValueError, match="not a value of bfloat16"):
        code_of(257, BFLOAT16)


@pytest.mark.parametrize("names", [("binary8p3sf", "e5m2fnuz"), ("binary8p4sf", "e4m3fnuz")])
def test_the_p3109_annex_names_equal_formats(names):
    one, other = map(format_named, names)
    assert all(decode(code, one) == decode(code, other) for code in range(256))
