import math
from fractions import Fraction

import numpy as np
import pytest

import stdmm
from stdmm.arrays.factors import read_factors
from stdmm.ops.request import build_problem

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
from stdmm_conformance.studies.experiments import window
from stdmm_conformance.studies.mismatch.language_model import load


def cut_products(row, column, bits):
    """Each nonzero product of one block, as it is and as the window leaves it."""
    pairs = [(float(x), float(y)) for x, y in zip(row, column, strict=True) if x and y]
    top = max(math.frexp(x)[1] + math.frexp(y)[1] - 2 for x, y in pairs)
    unit = Fraction(2) ** (top - bits)
    return [(Fraction(x * y), int(Fraction(x * y) / unit) * unit) for x, y in pairs]


@pytest.fixture
def operands():
    """One short block, with zeros, and a first row that has no nonzero product."""
    rng = np.random.default_rng(0)
    x = np.ldexp(rng.normal(size=(2, 12, 13)), rng.integers(-7, 7, (2, 12, 13)))
    x[rng.random(x.shape) < 0.2] = x[0, 0] = 0
    return stdmm.convert(x[0], "bfloat16"), stdmm.convert(x[1].T, "bfloat16")


def test_the_needed_window_is_the_least_that_cuts_nothing(operands):
    a, b = operands
    blocks = [(row, column) for row in a[1:] for column in b.T]
    for block, bits in zip(blocks, window.needed_windows(a, b, 16).tolist(), strict=True):
        assert all(whole == cut for whole, cut in cut_products(*block, bits))
        assert any(whole != cut for whole, cut in cut_products(*block, bits - 1))


def test_the_engines_copy_cuts_at_its_window_and_the_engine_does_not(operands):
    a, b = operands[0][1:], operands[1]

    def expected(bits):
        sums = [[sum(cut for _, cut in cut_products(x, y, bits)) for y in b.T] for x in a]
        return np.array(sums, float).astype(np.float32).tolist()

    problem = build_problem(read_factors(a, b, None, None), arithmetic="blocked")
    assert window.product(problem, 25)[0].tolist() == expected(25) != expected(34)
    assert stdmm.matmul(a, b, arithmetic="blocked").tolist() == expected(34)


def test_the_backward_products_give_pytorchs_gradients(dense):
    tokens = torch.arange(20)
    kinds = window.training_products(str(dense), tokens)
    network = load(str(dense), "binary32").network
    network(tokens[None], labels=tokens[None]).loss.backward()
    layers = [x for x in network.modules() if isinstance(x, torch.nn.Linear)]
    pairs = kinds["linear, gradient of weights"] + kinds["logits, gradient of weights"]
    for layer, (a, b) in zip(layers, pairs, strict=True):
        torch.testing.assert_close(a @ b, layer.weight.grad)
    assert len(kinds["attention, backward"]) == 2 * len(kinds["attention, forward"]) == 8


def test_the_products_of_a_mixture_of_experts_are_matrices(mixture):
    kinds = window.training_products(str(mixture), torch.arange(20))
    for a, b in kinds["linear, gradient of weights"]:
        assert (a.ndim, b.ndim, a.shape[1]) == (2, 2, len(b))
    # An expert sees only some of the tokens.
    assert min(len(b) for _, b in kinds["linear, gradient of weights"]) < 20
