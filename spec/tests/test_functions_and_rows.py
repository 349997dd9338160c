"""Clauses 15 to 17 as they are printed: their tables against the reference, and their examples."""

import math
import re
from fractions import Fraction
from itertools import product
from math import inf, nan

import mpmath
import numpy as np
import pytest

import stdmm
from spec._regions import composition_examples as compositions
from spec._regions import requirements
from spec._regions.function_examples import CALLS, ROWS, held
from spec._regions.notation import code_of
from stdmm.arrays.codes import to_float
from stdmm.core.encoding import decode
from stdmm.core.formats import BFLOAT16, BINARY32, BINARY64
from stdmm.core.functions import FUNCTIONS, function
from stdmm.core.rounding import convert

BODIES = {each.identifier: each.body for each in requirements.stated()}


def table_in(requirement):
    lines = [line for line in BODIES[requirement].splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def number(cell):
    text = cell.strip("$").replace(r"\infty", "inf")
    return math.log(2) if text == r"\ln 2" else float(text)


def computed(name, *operands):
    return to_float(decode(function(name, held(operands, BINARY32), BINARY32), BINARY32))


def shown(x):
    """The same for equal binary32 values, if they have the same sign or are both NaN."""
    return repr(float(np.float32(x)))


def test_the_table_of_special_cases_is_whole_and_is_the_references():
    stated = {
        name: row[1:5] for row in table_in("FN-SPECIAL") for name in re.findall(r"\w+", row[0])
    }
    assert stated.keys() == {name for name, count in FUNCTIONS.items() if count == 1}
    for name, cells in stated.items():
        found = [computed(name, x) for x in (-inf, -0.0, 0.0, inf)]
        assert list(map(shown, found)) == [shown(number(cell)) for cell in cells], name


def meets(cell, x):
    odd = x % 2 == 1
    words = {"any": True, "any, even NaN": True, "NaN": math.isnan(x), "odd": odd}
    words |= {"positive": x > 0, "positive and odd": x > 0 and odd, "not an integer": x % 1 != 0}
    words |= {"negative": x < 0, "negative and odd": x < 0 and odd}
    words["of magnitude below 1"] = abs(x) < 1
    if cell in words:
        return words[cell]
    if r"\pm" in cell:
        return abs(x) == number(cell.replace(r"\pm", ""))
    return x in map(number, cell.split(" or "))


def test_the_first_row_of_the_table_of_pow_that_applies_is_the_references_result():
    rows, used = table_in("FN-POW"), set()
    numbers = [nan, *(sign * x for sign in (1, -1) for x in (0.0, 0.25, 1, 2, 3, inf))]
    for x, y in product(numbers, repeat=2):
        row = next(row for row in rows if meets(row[0], x) and meets(row[1], y))
        used.add(tuple(row))
        if "e^" in row[2]:
            stated = abs(x) ** y * (-1 if row[2].startswith("$-") else 1)
        else:
            stated = number(row[2].replace(r"\pm ", r"\pm").replace(r"\pm", f"{x:+}"[0]))
        assert shown(computed("pow", x, y)) == shown(stated), (x, y)
    assert len(used) == len(rows)


def test_function_examples_show_what_they_say():
    with mpmath.workprec(8):
        first, sine = float(mpmath.exp(1)), float(mpmath.sin(2**127))
    results = [first, 2**-133, -(2**-133), 258, 258, 344, 288, 0, 290, sine, -0.0, -0.0, 0, 1, nan]
    for call, result in zip(CALLS, results, strict=True):
        assert call.result() == code_of(result, call.out), call
        wide = function(call.name, held(call.operands, call.source), BINARY64)
        assert (convert(decode(wide, BINARY64), call.out) != call.result()) == ("†" in call.shows)


def test_row_examples_show_what_they_say():
    a, b, c = 0.6640625, 0.2451171875, 0.08984375
    results = [[a, b, c], [0, a, b, 0, c], [0, -258], [2**127], [2**127, inf, 2**127, 0, 1]]
    results += [[260, 260], [258, 258], [-0.5, -0.5, -0.5, -0.5, 2], [2.78125, nan, inf]]
    for row, result in zip(ROWS, results, strict=True):
        assert row.result() == [code_of(x, BFLOAT16) for x in result], row.title


def test_the_convolutions_round_once_and_read_their_padding():
    # The true outputs are 259, 262, 12 and 7.
    results = [[260, 262, 12, 7], [nan, inf, inf]]
    for (x, w, bias), result in zip(compositions.CONVOLUTIONS.values(), results, strict=True):
        assert compositions.convolution(x, w, bias) == [code_of(y, BFLOAT16) for y in result]
    x, w, bias = next(iter(compositions.CONVOLUTIONS.values()))
    late = [stdmm.convert(float(y), "bfloat16") for y in np.correlate(x, w, "same")]
    assert [float(stdmm.convert(float(y) + bias, "bfloat16")) for y in late] != results[0]


def test_the_steps_of_attention_are_those_of_rational_arithmetic_and_mpmath():
    def nearest(x, bits):
        with mpmath.workprec(bits):
            return float(+x)

    kept = 0, 2, 3
    scores = [np.dot(compositions.QUERY, compositions.KEYS[t]) for t in kept]
    scaled = [x * compositions.SCALE for x in scores]
    masked = [x + compositions.MASK[t] for x, t in zip(scaled, kept, strict=True)]
    with mpmath.workprec(200):
        weights = [nearest(mpmath.exp(x) / sum(map(mpmath.exp, masked)), 8) for x in masked]
    exact = sum(Fraction(p) * compositions.VALUES[t] for p, t in zip(weights, kept, strict=True))
    steps = [scores, scaled, masked, weights, [nearest(mpmath.mpf(float(exact)), 8)]]
    for (name, codes, format), step in zip(compositions.attention(), steps, strict=True):
        assert codes == [code_of(x, format) for x in step], name


@pytest.mark.parametrize("row", compositions.wire_example().splitlines()[-3:])
def test_the_words_of_an_exact_sum_stand_for_its_value(row):
    value, words = (cell.replace("$", "") for cell in row.split("|")[2:4])
    text = re.sub(r"[\d.]+", r"Fraction('\g<0>')", value.replace(r"\cdot", "*"))
    digits = [int(word) for word in words.split(",")][3:]
    total = sum(digit * Fraction(2) ** (32 * j - 18) for j, digit in enumerate(digits))
    assert eval(text.replace("^{", "**(").replace("}", ")")) == total
