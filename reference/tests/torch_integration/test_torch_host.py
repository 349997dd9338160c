"""Tensors that go to the engines by address get the reference's bits."""

import pytest

torch = pytest.importorskip("torch")
from torch.nn import functional as F

from stdmm.engines.cpu.launching import Routine
from stdmm.engines.dispatch import always_fast
from stdmm.torch import host, reproducible
from stdmm.torch.tensors import bits_of

# Each takes tensors of the shapes (2, 3, 5), (4, 5) and (4,). The first ones go by address.
TAKEN = {
    "linear": lambda x, w, b: F.linear(x, w, b),
    "linear of a view": lambda x, w, b: F.linear(x[:, -1:, 1:], w[1:, :4], b[:1]),
    "addmm": lambda x, w, b: torch.addmm(b, x[1], w.T),
    "batches": lambda x, w, b: x[:, None] @ w.T.contiguous().expand(3, 5, 4),
    "function": lambda x, w, b: F.silu(x[1]),
    "pow": lambda x, w, b: x[0].abs() ** x[1],
    "mean": lambda x, w, b: x.mean(-1),
    "softmax": lambda x, w, b: x.softmax(2),
}
DECLINED = {
    "vector": lambda x, w, b: F.linear(x[0, 0], w),
    "beta": lambda x, w, b: torch.addmm(b, x[1], w.T, beta=0.5),
    "empty": lambda x, w, b: F.linear(x[..., :0], w[:, :0], b),
    "negated lazily": lambda x, w, b: F.linear(x, w._neg_view()),
    "strided": lambda x, w, b: x[..., ::2].exp() + x.mT.sum(-1)[0, :3],
    "another axis": lambda x, w, b: x.softmax(1),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", TAKEN | DECLINED)
def test_the_bits_are_those_of_the_reference(name, dtype, monkeypatch):
    generator, results = torch.Generator().manual_seed(0), []
    shapes = (2, 3, 5), (4, 5), (4,)
    inputs = [torch.randn(shape, generator=generator).to(dtype) for shape in shapes]
    for entry in ("linear", "matmul", "function", "last_axis"):
        original = getattr(host, entry)
        monkeypatch.setattr(
            host, entry, lambda *x, f=original: results.append(f(*x)) or results[-1]
        )
    call = (TAKEN | DECLINED)[name]
    with reproducible(engine="reference") as slowly:
        expected = call(*inputs)
    assert not results
    with always_fast(), reproducible() as quickly:
        got = call(*inputs)
    assert got.dtype == dtype and torch.equal(bits_of(got), bits_of(expected))
    assert quickly.routed == slowly.routed
    assert any(x is not None for x in results) == (name in TAKEN)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "call", [F.linear, lambda x, w, b: torch.baddbmm(b, x, w.T.expand(2, 2, 3))]
)
def test_a_product_that_one_pass_leaves_open_gets_only_one(call, dtype, monkeypatch):
    """Each sum is a tie and a hair, above 1, 2 or 4, which binary64 cannot tell from the tie."""
    step, passes = torch.finfo(dtype).eps, []
    powers = torch.tensor([1, 2, 4], dtype=dtype)
    x = torch.tensor([step / 2, 2**-100], dtype=dtype).expand(2, 1, 2)
    w = powers[:, None].expand(3, 2)
    launch = Routine.__call__
    monkeypatch.setattr(Routine, "__call__", lambda *x: passes.append(launch(*x)) or passes[-1])
    with always_fast(), reproducible():
        got = call(x, w, powers)
    assert passes == [False]
    assert got.tolist() == [[[1 + step, 2 + 2 * step, 4 + 4 * step]]] * 2


def test_a_layer_that_needs_more_than_its_addresses_gets_it():
    x, w = torch.ones(2, 3), torch.ones(4, 3)
    sparse = w.to_sparse()
    with always_fast(), reproducible():
        assert F.linear(x, w.clone().requires_grad_()).requires_grad
        with torch.autocast("cpu", torch.bfloat16):
            assert F.linear(x, w).dtype == torch.bfloat16
        with pytest.raises(ValueError, match="cast its operands"):
            F.linear(x, w.bfloat16())
        with pytest.raises(ValueError, match="not dense"):
            F.linear(x, sparse)
        with pytest.raises(ValueError, match=r"\b3\b.*\b2\b"):
            F.linear(x, w[:, :2])
