import subprocess
import sys

import hostile
import ml_dtypes
import numpy as np
import pytest
from naive_bridge import typed

import stdmm

torch = pytest.importorskip("torch")
from torch.utils._python_dispatch import TorchDispatchMode

from stdmm.torch import engine, matmul
from stdmm.torch.tensors import from_array, to_array

PROFILES = pytest.mark.parametrize("profile", ["exact", "blocked"])


def normal(*shape, dtype=torch.bfloat16, spread=12):
    generator = torch.Generator().manual_seed(sum(shape) + len(shape))
    powers = torch.randint(-spread, spread + 1, shape, generator=generator)
    return (torch.randn(shape, generator=generator) * 2.0**powers).to(dtype)


def reference(*inputs, **options):
    options = {name: to_array(value) for name, value in options.items()}
    return stdmm.matmul(*map(to_array, inputs), engine="reference", **options)


def assert_same(tensor, array):
    got = to_array(tensor)
    assert (got.shape, got.dtype, got.tobytes()) == (array.shape, array.dtype, array.tobytes())


@PROFILES
@pytest.mark.parametrize("name", ["bfloat16", "binary16", "e5m2", "binary32", "binary64"])
def test_hostile_operands_give_the_references_bits(profile, name):
    rng = hostile.seeded("torch", profile, name)
    for mode in ("rne", "rna", "rtz", "rup", "rdn", "rto"):
        rows, columns = hostile.operands(rng, name, name)
        a, b = (from_array(typed(name, [x.codes for x in side])) for side in (rows, columns))
        options = {"arithmetic": profile, "rounding": mode, "split": rng.choice([None, 32])}
        options["out_format"] = rng.choice(["binary64", "binary32", "bfloat16", "e4m3"])
        assert_same(matmul(a, b.mT, **options), reference(a, b.mT, **options))


@PROFILES
@pytest.mark.parametrize(
    "shapes",
    [
        ((40,), (40,)),
        ((40,), (2, 40, 3)),
        ((2, 3, 40), (40,)),
        ((2, 1, 5, 40), (3, 40, 4)),
        ((3, 0), (0, 2)),
        ((0, 4), (4, 2)),
    ],
)
def test_shapes_broadcast_and_tiles_leave_no_trace(profile, shapes, monkeypatch):
    monkeypatch.setattr(engine, "_RESULTS", 130)
    monkeypatch.setattr(engine, "_ELEMENTS", 120)
    a, b = (normal(*shape) for shape in shapes)
    bias = normal(*(a @ b).shape[-1:], dtype=torch.float32)
    options = {"arithmetic": profile, "alpha": 0.1, "beta": -3, "bias": bias}
    assert_same(matmul(a, b, 1.5, **options), reference(a, b, 1.5, **options))


@PROFILES
@pytest.mark.parametrize("format", ["mxfp4", "mxfp8-e5m2", "nvfp4"])
def test_block_scaled_operands(profile, format):
    a = stdmm.quantize(to_array(normal(2, 3, 70)), format)
    b = stdmm.quantize(to_array(normal(70, 2)), format, axis=0)
    assert_same(matmul(a, b, arithmetic=profile), reference(a, b, arithmetic=profile))


@pytest.mark.parametrize("mode", ["rne", "rna", "rtz", "rup", "rdn", "rto"])
def test_zero_rounds_to_zero(mode):
    assert_same(matmul(torch.zeros(1), torch.ones(1), rounding=mode), np.zeros((), np.float32))


def test_integers_wrap_and_saturate():
    a = torch.full((1, 4), 127, dtype=torch.int8)
    c = torch.tensor(2**31 - 1, dtype=torch.int32)
    assert matmul(a, a.T, c).item() == 4 * 127**2 - 2**31 - 1
    assert matmul(a, a.T, c, saturate=True).item() == 2**31 - 1


@PROFILES
def test_global_settings_change_nothing(profile):
    a, b = normal(4, 50, dtype=torch.float32) * 2.0**-130, normal(50, 3, dtype=torch.float32)
    expected = reference(a, b, arithmetic=profile)
    torch.set_float32_matmul_precision("medium")
    torch.set_flush_denormal(True)
    try:
        with torch.autocast("cpu", torch.bfloat16):
            result = matmul(a, b, arithmetic=profile)
    finally:
        torch.set_flush_denormal(False)
        torch.set_float32_matmul_precision("highest")
    assert_same(result, expected)


@PROFILES
def test_flushing_does_not_hide_a_binary64_subnormal(profile):
    a, b = (torch.tensor([[x]], dtype=torch.float64) for x in (2.0**-1060, 2.0**1000))
    torch.set_flush_denormal(True)
    try:
        results = [matmul(x, y, arithmetic=profile).item() for x, y in ((a, b), (b, a))]
    finally:
        torch.set_flush_denormal(False)
    assert results == [2.0**-60] * 2


class Shuffled(TorchDispatchMode):
    """Another vendor: it sums every product in a random order, one term at a time."""

    calls = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func not in (torch.ops.aten.bmm.default, torch.ops.aten.mm.default):
            return func(*args, **kwargs or {})
        self.calls += 1
        a, b = args
        assert a.dtype == torch.float64
        order = torch.randperm(a.shape[-1], generator=torch.Generator().manual_seed(1))
        return sum(a[..., k, None] * b[..., None, k, :] for k in order.tolist())


@PROFILES
def test_the_order_of_the_devices_sums_changes_nothing(profile):
    from stdmm.torch.product import compute

    a, b = normal(6, 70, spread=9), normal(70, 5, spread=5)
    with Shuffled() as vendor:
        result = compute(a, b, *[None] * 4, arithmetic=profile, out_format="binary64")
    assert vendor.calls
    assert_same(result, reference(a, b, arithmetic=profile, out_format="binary64"))


@PROFILES
def test_gradients_are_products_in_the_same_profile(profile):
    a, b = normal(2, 20, 33).requires_grad_(), normal(33, 40).requires_grad_()
    bias, grad = normal(40).requires_grad_(), normal(2, 20, 40)
    matmul(a, b, bias=bias, arithmetic=profile, out_format=torch.bfloat16).backward(grad)
    options = {"arithmetic": profile, "out_format": ml_dtypes.bfloat16}
    rows = grad.flatten(0, 1)
    assert_same(a.grad, reference(grad, b.T, **options))
    assert_same(b.grad, reference(a.flatten(0, 1).T, rows, **options))
    assert_same(bias.grad, reference(torch.ones(40, dtype=torch.bfloat16), rows, **options))


@pytest.mark.parametrize(
    ("a", "b", "alpha"),
    [((2, 1, 2, 3), (2, 3, 2), (2,)), ((3,), (2, 3, 2), ()), ((2, 3), (3,), (2,))],
)
def test_every_gradient_agrees_with_pytorchs(a, b, alpha):
    inputs = [normal(*x, dtype=torch.float64, spread=0) for x in (a, b, (2,), alpha, (), (1,))]
    a, b, c, alpha, beta, bias = (x.requires_grad_() for x in inputs)
    ours = matmul(a, b, c, alpha=alpha, beta=beta, bias=bias)
    theirs = alpha * (c + a @ b) + beta * bias
    ours, theirs = (torch.autograd.grad((x**2).sum(), inputs) for x in (ours, theirs))
    torch.testing.assert_close(ours, theirs, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        (torch.ones(2, 3), {}, "K is 3 in one and 2"),
        (torch.ones(2, 2), {"arithmetic": "h100"}, "choose from exact, blocked"),
        (torch.ones(2, 2).long(), {}, "no operand format"),
        (torch.ones(2, 2).to_sparse(), {}, "pass dense ones"),
        (torch.full((2, 2), 0.1), {"a_format": "tf32"}, "tf32 cannot hold"),
        (torch.ones(2, 2), {"device": "abacus"}, "name one that PyTorch can use"),
        (torch.ones(2, 2), {"c": 0.1, "arithmetic": "blocked"}, "binary32 cannot hold"),
    ],
)
def test_bad_requests_are_named(a, options, message):
    with pytest.raises(stdmm.InputError, match=message):
        matmul(a, torch.ones(2, 2), **options)


def test_pytorch_is_optional():
    code = "import sys, stdmm; assert 'torch' not in sys.modules; sys.modules['torch'] = None"
    run = subprocess.run([sys.executable, "-c", code + "; stdmm.torch"], capture_output=True)
    assert b"stdmm.torch needs PyTorch" in run.stderr
    assert np.array_equal(stdmm.torch.matmul([[2.0]], [[3.0]]), [[6]])
