"""The committed answers of functions and rows, against MPFR, mpmath and fractions."""

import naive
import numpy as np
import pytest
from mpfr_oracle import RESULTS, results, same
from naive.rounding import round_value
from ops.test_rows import true_values

from stdmm.arrays.codes import Encoded
from stdmm.core.functions import FUNCTIONS
from stdmm.core.rows import ROWS

SAMPLE = 48


def small_cases(shipped, family, name, most):
    cases = shipped.cases(named=lambda id: id.startswith(f"{family}/{name}/"))
    found = [x for x in cases if 0 < x.question.inputs["x"].codes.size <= most]
    assert len(found) >= 10
    return found


@pytest.mark.parametrize("name", FUNCTIONS)
def test_mpfr_gives_the_answers_of_the_functions(shipped, name):
    for case in small_cases(shipped, "functions", name, 1400):
        question, (format, _) = case.question, case.question.outputs()["d"]
        if format.name in RESULTS:
            right = Encoded(case.expected["d"], format).binary64().ravel()
            chosen = np.random.default_rng(0).permutation(right.size)[:SAMPLE]
            operands = [
                question.inputs[x].binary64().ravel()[chosen] for x in question.record.inputs
            ]
            assert same(results(name, operands, [format.name])[0], right[chosen]).all(), case.id


@pytest.mark.parametrize("name", ROWS)
def test_mpmath_gives_the_answers_of_the_rows(shipped, name):
    for case in small_cases(shipped, "rows", name, 600):
        given = {key: x.binary64() for key, x in case.question.inputs.items()}
        out, n = case.question.destination, given["x"].shape[1]
        weight, bias = given.get("weight", np.ones((1, n))), given.get("bias", np.zeros((1, n)))
        eps = given["eps"].item() if "eps" in given else 0
        for row, right in list(zip(given["x"], case.expected["d"], strict=True))[:18]:
            values = true_values(name, row, weight[0], bias[0], eps)
            assert [naive.encode(out, round_value(out, x)) for x in values] == right.tolist(), (
                case.id
            )
