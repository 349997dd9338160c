import subprocess
import sys
from collections import Counter
from dataclasses import replace

import hostile
import ml_dtypes
import numpy as np
import pytest
from naive_bridge import typed

import stdmm

torch = pytest.importorskip("torch")
from torch.utils._python_dispatch import TorchDispatchMode

from stdmm.torch import chains, int8, matmul
from stdmm.torch.plans import PLANS, Plan, forced
from stdmm.torch.product import compute
from stdmm.torch.tensors import from_array, to_array

MODES = pytest.mark.parametrize("mode", ["rne", "rna", "rtz", "rup", "rdn", "rto"])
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
def test_shapes_broadcast_and_tiles_leave_no_trace(profile, shapes):
    a, b = (normal(*shape) for shape in shapes)
    bias = normal(*(a @ b).shape[-1:], dtype=torch.float32)
    options = {"arithmetic": profile, "alpha": 0.1, "beta": -3, "bias": bias}
    with forced(Plan(results=8, long_results=3, elements=120)):
        assert_same(matmul(a, b, 1.5, **options), reference(a, b, 1.5, **options))


@PROFILES
@pytest.mark.parametrize("format", ["mxfp4", "mxfp8-e5m2", "nvfp4"])
def test_block_scaled_operands(profile, format):
    a = stdmm.quantize(to_array(normal(2, 3, 70)), format)
    b = stdmm.quantize(to_array(normal(70, 2)), format, axis=0)
    assert_same(matmul(a, b, arithmetic=profile), reference(a, b, arithmetic=profile))


@MODES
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

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # Importing the compiler takes seconds.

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
    a, b = normal(6, 70, spread=9), normal(70, 5, spread=5)
    for options in ({"out_format": "binary64"}, {"rounding": "rup"}):
        with Shuffled() as vendor:
            result = compute(a, b, *[None] * 4, arithmetic=profile, **options)
        assert vendor.calls
        assert_same(result, reference(a, b, arithmetic=profile, **options))


@MODES
@PROFILES
def test_a_term_that_binary64_loses_still_decides_the_rounding(profile, mode):
    # Ties and values of binary32, at the edges of a binade, of the subnormals and of overflow.
    edges = [(1, 2**-24), (1, 3 * 2**-24), (1, -(2**-25)), (1, 0), (2**-126, -(2**-150))]
    edges += [(0, 2**-150), (2**127, 2**127 - 2**103), (2**127, 2**127 - 2**104)]
    rows = [
        [
            s * x,
            s * y * 2.0**20 if abs(y) < 1 else 0,
            s * y if abs(y) > 1 else 0,
            t * (x or y) * 2**30,
        ]
        for x, y in edges
        for s in (1, -1)
        for t in (-1, 0, 1)
    ]
    a = torch.tensor(rows).nan_to_num(posinf=2.0**127, neginf=-(2.0**127))
    b = torch.tensor([1, 2.0**-20, 1, 2.0**-100])
    options = {"arithmetic": profile, "rounding": mode}
    assert_same(matmul(a, b, **options), reference(a, b, **options))


@pytest.mark.parametrize(("c", "tail"), [(2.0**-80, 0), (-(2.0**-80), 2.0**-23), (0, 0)])
def test_a_block_is_not_rounded_twice(c, tail):
    a = torch.tensor([1, 2.0**-24, tail], dtype=torch.bfloat16)
    d = matmul(a, torch.ones_like(a), c, arithmetic="blocked")
    assert d.item() == (1 + 2.0**-23 if c else 1)


@pytest.mark.parametrize(
    "terms",
    [
        {"bias": 2.0**-90},
        {"c": -(2.0**-1070), "rounding": "rtz"},
        {"alpha": 1 + 2.0**-52},
        {"alpha": 2.0**-1060, "rounding": "rup"},
        {"bias": 2.0**1000, "beta": 2.0**-1070},
        {"bias": 1 + 2.0**-52, "beta": 1 - 2.0**-52, "c": -1, "rounding": "rdn"},
    ],
)
def test_the_epilogue_is_not_rounded_to_binary64(terms):
    a, b = torch.tensor([[1, 2.0**-24], [1, 0], [1 - 2.0**-24, 0]]), torch.ones(2)
    assert_same(matmul(a, b, **terms), reference(a, b, **terms))


class Counted(Shuffled):
    """Counts operators, and holds int8 products to CUDA's limits."""

    def __init__(self):
        super().__init__()
        self.seen, self.largest = Counter(), 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if func is torch.ops.aten._int_mm.default:
            (m, k), n = args[0].shape, args[1].shape[1]
            assert m > 16
            assert k % 8 == n % 8 == 0
        if not func.is_view:
            self.seen[func.overloadpacket.__name__] += 1
            self.largest = max(self.largest, getattr(result, "nbytes", 0))
        return result


def counted(plan, a, b, **options):
    with forced(plan), Counted() as counts:
        return compute(a, b, *[None] * 4, **options), counts


@pytest.mark.parametrize(("profile", "limit"), [("exact", 300), ("blocked", 10_000)])
def test_a_tile_takes_few_operations(profile, limit):
    a, b = normal(8, 4096, spread=0), normal(4096, 9, spread=0)
    plan = replace(PLANS["gpu"], results=72)
    assert counted(plan, a, b, arithmetic=profile)[1].seen.total() < limit


@pytest.mark.parametrize("least", [1, 2.0**-120])
def test_a_binary32_chain_rounds_each_step_once(least):
    a, b = (
        torch.from_numpy(np.random.default_rng(n).standard_normal((6, 99), "f4")) for n in (0, 1)
    )
    # The second product is 2^-24 + 2^-60, and binary64 rounds its sum with 1 to a tie.
    a[0], a[1, 0] = 0, least
    a[0, :2], b[0, :2] = torch.tensor([[1, 2**-24 + 2**-36], [1, 1 - 2**-12 + 2**-24]])
    got = stdmm.torch.matmul(a, b.T, arithmetic="blocked")
    assert got[0, 0] == 1 + 2**-23
    assert_same(got, reference(a, b.T, arithmetic="blocked"))
    assert (chains.chain(a[None].double(), b[None].double(), got.double()[None] * 0) is None) == (
        least < 1
    )


def test_hostile_data_keeps_to_the_plans_memory():
    a, b = (normal(*x, dtype=torch.float64, spread=120) ** 8 for x in ((6, 500), (500, 5)))
    result, counts = counted(Plan(results=30, long_results=30, elements=3000), a, b)
    assert_same(result, reference(a, b))
    assert counts.largest <= 6 * 3000 * 8


def by_integers(a, b):
    """The product in Python's integers, which is quicker than the reference."""
    left, right = (np.vectorize(int, [object])(x.double().numpy() * 2.0**60) for x in (a, b))
    sums = left @ right
    # Rounding to odd at 50 bits or so leaves the rounding to binary32 as it was.
    shifts = np.vectorize(lambda x: max(x.bit_length() - 50, 0), [object])(sums)
    odd = (sums >> shifts | (sums % (1 << shifts) != 0)) << shifts
    return (odd.astype(np.float64) * 2.0**-120).astype(np.float32)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.uint8])
def test_int8_slices_and_the_elements_that_they_do_not_hold(dtype):
    a, b = (normal(*x, spread=0).mul(30).abs().to(dtype) for x in ((65, 70), (70, 67)))
    a[0, 0], b[:, 0] = 255, 0
    if dtype.is_floating_point:
        a[1:, ::2] *= -1
        a[0, 1:], a[2:5, 3], b[3, 1:4], b[9, 2] = -255, 3 * 2.0**-24, 5 * 2.0**-24, -(2.0**-20)
    result, counts = counted(PLANS["int8"], a, b, out_format="binary32")
    assert (counts.seen["_int_mm"], counts.seen["index_add_"]) == (
        9,
        2 * dtype.is_floating_point or 1,
    )
    assert_same(result, by_integers(a, b))


def test_int8_slices_give_way_where_they_hold_too_little():
    a, b = normal(64, 64), normal(64, 65)
    result, counts = counted(PLANS["int8"], a, b)
    assert not counts.seen["_int_mm"]
    assert_same(result, by_integers(a, b))


def test_int8_sums_do_not_overflow(monkeypatch):
    monkeypatch.setattr(int8, "_ALIGNMENT", 1)
    # The top slice is all -128, whose square is 2^14.
    a = torch.full((1, 2**17), -255 / 128, dtype=torch.float64)
    assert int8.product(a, a, 1 << 20)[0].item() == 255**2 * 8


@PROFILES
def test_gradients_are_products_in_the_same_profile(profile):
    a, b = normal(2, 10, 5).requires_grad_(), normal(5, 18).requires_grad_()
    bias, grad = normal(18).requires_grad_(), normal(2, 10, 18)
    matmul(a, b, bias=bias, arithmetic=profile, out_format=torch.bfloat16).backward(grad)
    options = {"arithmetic": profile, "out_format": ml_dtypes.bfloat16}
    rows = grad.flatten(0, 1)
    assert_same(a.grad, reference(grad, b.T, **options))
    assert_same(b.grad, reference(a.flatten(0, 1).T, rows, **options))
    assert_same(bias.grad, reference(torch.ones(20, dtype=torch.bfloat16), rows, **options))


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
