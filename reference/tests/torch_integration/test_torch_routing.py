import pytest

import stdmm

torch = pytest.importorskip("torch")
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from stdmm.torch import arithmetic
from stdmm.torch.tensors import from_array, to_array

pytestmark = pytest.mark.filterwarnings("error:stdmm left")


def whole(*shape):
    """Small integers, whose products every arithmetic gets right."""
    return torch.randint(-3, 4, shape, generator=torch.Generator().manual_seed(sum(shape))).float()


def telling():
    """A row and a column whose product is 1, but 0 in `blocked` and on Hopper."""
    return (torch.tensor([[x, 1, y]]).bfloat16() for x, y in [(2**18, -(2**18)), (2**17, 2**17)])


CALLS = {
    "operator": lambda a, b: a @ b.T,
    "matmul": lambda a, b: torch.matmul(a[None], other=b.T),
    "linalg": lambda a, b: torch.linalg.matmul(a, b.T),
    "mm": lambda a, b: a.mm(mat2=b.T),
    "out": lambda a, b: torch.mm(a, b.T, out=a.new_empty(0)),
    "bmm": lambda a, b: torch.bmm(a[None], b.T[None]),
    "mv": lambda a, b: torch.mv(a, b[0]),
    "dot": lambda a, b: torch.dot(a[0], b[0]),
    "addmm": lambda a, b: torch.addmm(a.new_ones(1), a, b.T, beta=2, alpha=3) / 3 - 2 / 3,
    "baddbmm": lambda a, b: torch.baddbmm(a.new_zeros(1), batch1=a[None], batch2=b.T[None]),
    "addmv": lambda a, b: torch.addmv(a.new_zeros(1), a, b[0]),
    "linear": lambda a, b: F.linear(a[None], b, a.new_zeros(1)),
    "einsum": lambda a, b: torch.einsum("ik,jk", a, b),
    "conv1d": lambda a, b: F.conv1d(a[None], b[None]),
    "grouped": lambda a, b: torch._grouped_mm(a, b.T[None], torch.tensor([1], dtype=torch.int32)),
    "tensordot": lambda a, b: torch.tensordot(a.repeat(2, 1), b.T, 1)[0],
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_each_product_takes_the_named_arithmetic(call, mode):
    runs = [
        ("exact", "auto", 1),
        ("exact", "torch", 1),
        ("blocked", "torch", 0),
        ("h100", "auto", 0),
    ]
    for name, engine, expected in runs:
        with mode(), arithmetic(name, engine=engine) as routing:
            result = call(*telling())
        assert result.item() == pytest.approx(expected, abs=0.01)
        assert routing.routed.total() == 1


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bij,bjk->kbi", [(2, 3, 4), (2, 4, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (3, 4, 2)]),
        ("b...k,k->...b", [(2, 3, 4), (4,)]),
        ("iij,jk->k", [(3, 3, 4), (4, 2)]),
        ("i,j", [(3,), (2,)]),
        ("ij, jk, kl -> li", [(2, 3), (3, 4), (4, 2)]),
        ("ij,ij->", [(1, 3), (2, 3)]),
        ("...a,aB->B", [(2, 3), (3, 4)]),
        ("ii", [(3, 3)]),
    ],
)
def test_einsum_means_what_it_does_in_pytorch(equation, shapes):
    operands = [whole(*shape) for shape in shapes]
    with arithmetic("exact"):
        result = torch.einsum(equation, *operands)
    assert torch.equal(result, torch.einsum(equation, *operands))


@pytest.mark.parametrize(
    "options",
    [
        {"is_causal": True, "scale": 0.1},
        {"attn_mask": torch.ones(5, 5).tril(-1).bool()},
        {"attn_mask": whole(5, 5)},
    ],
)
def test_attention_and_its_gradients_agree_with_pytorchs(options):
    inputs = [x.requires_grad_() for x in (whole(1, 4, 5, 3), whole(1, 2, 5, 3), whole(1, 2, 5, 2))]
    theirs = F.scaled_dot_product_attention(*inputs, enable_gqa=True, **options)
    with arithmetic("blocked") as routing:
        ours = F.scaled_dot_product_attention(*inputs, enable_gqa=True, **options)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), inputs) for x in (ours, theirs)))
    assert routing.routed == {"attention": 2, "attention backward": 4}


@pytest.mark.parametrize("inside", [True, False])
def test_backward_takes_the_device_model_wherever_it_is_called(inside):
    grad, column = telling()
    x = torch.ones(1, 1, dtype=torch.bfloat16, requires_grad=True)
    for name, expected in [("exact", 1), ("nvidia-hopper", 0)]:
        with arithmetic(name) as routing:
            y = F.linear(x, column.T).relu_()
            if inside:
                (found,) = torch.autograd.grad(y, x, grad)
        if not inside:
            (found,) = torch.autograd.grad(y, x, grad)
        assert found.item() == expected
        assert routing.routed == {"linear": 1, "linear backward": 1}


def test_autocast_decides_the_operands_format():
    a, b = whole(3, 40) / 7, whole(40, 2) / 3
    with torch.autocast("cpu", torch.bfloat16), arithmetic("h100"):
        result = a @ b
    operands = to_array(a.bfloat16()), to_array(b.bfloat16())
    expected = stdmm.matmul(*operands, arithmetic="h100", out_format="bfloat16")
    assert torch.equal(result, from_array(expected))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: F.conv1d(whole(1, 1, 5), whole(1, 1, 2)), "convolution: nvidia-hopper has no"),
        (
            lambda: whole(2, 3) @ whole(3, 2),
            "matmul: nvidia-hopper has no instruction for binary32",
        ),
        (lambda: whole(2, 3).long() @ whole(3, 2).long(), "torch.int64 is no floating format"),
        (lambda: whole(2, 2).addmm_(whole(2, 3), whole(3, 2)), "addmm_: this operator has no"),
        (lambda: torch.addbmm(whole(2, 2), whole(1, 2, 3), whole(1, 3, 2)), "addbmm"),
    ],
)
def test_what_is_not_routed_is_reported(call, reason):
    with pytest.warns(RuntimeWarning, match=reason), arithmetic("h100") as routing:
        result = call()
    assert torch.equal(result, call())
    assert (routing.routed.total(), routing.unrouted.total()) == (0, 1)
    with pytest.raises(stdmm.InputError, match=reason), arithmetic("h100", strict=True):
        call()


def test_the_inner_block_wins_and_the_standards_own_product_is_left_alone():
    a, b = telling()
    with arithmetic("exact") as outer:
        with arithmetic("blocked"):
            assert (a @ b.T).item() == 0
        assert stdmm.torch.matmul(a, b.T, arithmetic="blocked").item() == 0
        assert (a @ b.T).item() == 1
    assert outer.routed.total() == 1


def test_bad_requests_are_named():
    for name, engine, message in [("h10", "auto", "unknown"), ("h100", "torch", "only exact")]:
        with pytest.raises(stdmm.InputError, match=message), arithmetic(name, engine=engine):
            pass
    with pytest.raises(stdmm.InputError, match="one dtype"), arithmetic("exact"):
        whole(2, 2) @ whole(2, 2).half()


@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.parametrize("reentrant", [True, False])
def test_a_checkpoint_is_computed_again_in_the_same_arithmetic(reentrant, inside):
    torch.manual_seed(0)
    m = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Tanh(), torch.nn.Linear(64, 64))
    x, found = torch.randn(8, 64, requires_grad=True), []
    for run in (m, lambda x: checkpoint(m, x, use_reentrant=reentrant)):
        x.grad = m[0].weight.grad = None
        with arithmetic("exact", strict=True):
            y = run(x)
            if inside:
                y.sum().backward()
        if not inside:
            y.sum().backward()
        found.append([x.grad, m[0].weight.grad])
    assert all(map(torch.equal, *found))
    assert not torch._C._len_torch_function_stack() + torch._C._len_torch_dispatch_stack()


def test_a_function_first_called_inside_is_still_compiled_outside():
    graphs = []
    compiled = torch.compile(lambda a, b: a @ b.T, backend=lambda g, _: graphs.append(g) or g)
    with arithmetic("blocked"):
        assert compiled(*telling()).item() == 0
    assert not graphs
    compiled(*telling())
    assert len(graphs) == 1


@pytest.mark.parametrize(
    "transform",
    [torch.vmap, torch.func.grad, lambda f: lambda x: torch.func.jvp(f, (x,), (x,))],
    ids=["vmap", "grad", "jvp"],
)
def test_transforms_are_refused_clearly(transform):
    with pytest.raises(stdmm.InputError, match="give it a batch axis"), arithmetic("exact"):
        transform(lambda x: (x @ torch.ones(3, 3)).sum())(whole(2, 3))


class Doubled(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x * 2)
    backward = staticmethod(lambda ctx, grad: grad @ torch.eye(3).mul(2))


@pytest.mark.parametrize(
    "call", [lambda x: x @ x.T, lambda x: stdmm.torch.matmul(x, x.T), Doubled.apply]
)
def test_a_batch_of_gradients_is_refused_clearly(call):
    x = whole(2, 3).requires_grad_()
    with arithmetic("exact"):
        y = call(x)
    grads = torch.ones(4, *y.shape)
    with pytest.raises(stdmm.InputError, match="take them one at a time"):
        torch.autograd.grad(y, x, grads, retain_graph=True, is_grads_batched=True)
    with pytest.raises(stdmm.InputError, match=r"torch\.vmap"):
        torch.vmap(lambda grad: torch.autograd.grad(y, x, grad))(grads)


def batch_of_gradients(f, *inputs):
    inputs = [x.clone().requires_grad_() for x in inputs]
    y = f(*inputs)
    grads = torch.arange(2.0 * y.numel()).reshape(2, *y.shape)
    return torch.autograd.grad(y, inputs, grads, create_graph=True, is_grads_batched=True)


@pytest.mark.parametrize("convolve", [F.conv2d, F.conv_transpose2d])
@pytest.mark.parametrize(
    "transform",
    [
        lambda f, x, *rest: [torch.vmap(lambda x: f(x, *rest))(torch.stack([x, -x]))],
        lambda f, *inputs: torch.func.grad(lambda *x: f(*x).sum(), (0, 1, 2))(*inputs),
        lambda f, *inputs: torch.func.jvp(f, inputs, inputs),
        batch_of_gradients,
    ],
    ids=["vmap", "grad", "jvp", "batched"],
)
def test_a_transformed_convolution_is_left_to_pytorch_as_in_release_1_0(transform, convolve):
    def run():
        inputs = whole(2, 2, 5, 4), whole(2, 2, 2, 3), whole(2)
        return [x.tolist() for x in transform(lambda *x: convolve(*x, stride=2), *inputs)]

    with pytest.warns(RuntimeWarning, match="left to PyTorch"), arithmetic("exact"):
        found = run()
    assert found == run()
    with pytest.raises(stdmm.InputError, match="strict=False"), arithmetic("exact", strict=True):
        run()


@pytest.mark.parametrize(
    ("name", "shapes", "options"),
    [
        ("conv1d", [(2, 4, 9), (6, 2, 3), (6,)], {"stride": 2, "padding": 3, "groups": 2}),
        ("conv2d", [(3, 6, 7), (2, 3, 2, 3)], {"padding": "same", "dilation": (1, 2)}),
        ("conv2d", [(1, 2, 8, 7), (4, 2, 3, 2), (4,)], {"stride": (3, 2), "dilation": 2}),
        ("conv3d", [(1, 1, 3, 4, 3), (2, 1, 2, 2, 2)], {"padding": "valid"}),
        (
            "conv_transpose2d",
            [(2, 4, 3, 4), (4, 3, 2, 3), (6,)],
            {"stride": (2, 3), "padding": 1, "output_padding": (1, 2), "groups": 2},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_convolution_and_its_gradients_mean_what_they_do_in_pytorch(name, shapes, options):
    inputs = [whole(*shape).requires_grad_() for shape in shapes]
    theirs = getattr(F, name)(*inputs, **options)
    with arithmetic("exact", strict=True) as routing:
        ours = getattr(F, name)(*inputs, **options)
    assert torch.equal(ours, theirs)
    gradients = [torch.autograd.grad(y, inputs, whole(*y.shape)) for y in (ours, theirs)]
    assert all(map(torch.equal, *gradients))
    assert routing.routed.total() == 1 + len(inputs)


def test_the_gradient_of_a_convolutions_input_is_rounded_once():
    x = torch.ones(1, 1, 5, requires_grad=True)
    with arithmetic("exact"):
        F.conv1d(x, torch.ones(1, 1, 3)).backward(torch.tensor([[[2.0**60, 1, -(2.0**60)]]]))
    assert x.grad[0, 0, 2] == 1


def test_scaled_products_take_their_scales_exactly():
    a, b = whole(2, 16).to(torch.float8_e4m3fn), whole(3, 16).to(torch.float8_e5m2).T
    rows, columns = torch.tensor([[0.1], [0.7]]), torch.tensor([[0.3, 1.1, 5.0]])
    with arithmetic("exact", strict=True):
        result = torch._scaled_mm(a, b, rows, columns, out_dtype=torch.float32)
    expected = stdmm.matmul(a, b, alpha=rows.double() * columns.double())
    assert torch.equal(result, from_array(expected))
    with (
        pytest.raises(stdmm.InputError, match="only binary32 scales"),
        arithmetic("exact", strict=True),
    ):
        torch._scaled_mm(a, b, rows.repeat(1, 2), columns)


@pytest.mark.parametrize("shapes", [[(16, 8), (2, 8, 8)], [(2, 8, 8), (8, 16)], [(8, 16), (16, 8)]])
def test_grouped_products_mean_what_they_do_in_pytorch(shapes):
    given = *(whole(*shape) for shape in shapes), torch.tensor([4, 16], dtype=torch.int32)
    with arithmetic("exact", strict=True):
        ours = torch._grouped_mm(*given)
    assert torch.equal(ours, torch._grouped_mm(*given))
