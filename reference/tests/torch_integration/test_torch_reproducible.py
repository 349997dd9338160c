"""`reproducible` means what PyTorch does, and its bits are the standard's."""

from functools import partial

import numpy as np
import pytest

import stdmm

torch = pytest.importorskip("torch")
from torch.nn import functional as F

from stdmm.core.functions import FUNCTIONS
from stdmm.core.rows import NORMS, ROWS
from stdmm.core.values import finite
from stdmm.engines.dispatch import always_fast
from stdmm.torch import reals, reproducible
from stdmm.torch.routes import sampling
from stdmm.torch.tensors import bits_of, from_array

CLASSES, PLACES = torch.tensor([1, 5, -100, 0]), torch.tensor([1, 1, 3, 0, 1, 1])
MASK = torch.ones(4, 4).tril().bool()


def normal(*shape, seed=0):
    return torch.from_numpy(np.float32(np.random.default_rng(seed).normal(size=shape)))


def same_bits(a, b):
    return a.dtype == b.dtype and torch.equal(bits_of(a), bits_of(b))


UNARY = "exp exp2 expm1 sin cos tanh erf sigmoid square reciprocal"
ACTIVATIONS = (
    "silu gelu softplus elu selu celu leaky_relu mish logsigmoid hardsigmoid hardswish glu"
)
# Each takes two tensors of the shape (4, 6).
CALLS = {
    **{x: lambda a, b, x=x: getattr(torch, x)(a) for x in UNARY.split()},
    **{
        x: lambda a, b, x=x: getattr(a.abs(), x)()
        for x in ("sqrt", "rsqrt", "log", "log2", "log1p")
    },
    **{x: lambda a, b, x=x: getattr(F, x)(a * 3) for x in ACTIVATIONS.split()},
    "gelu_tanh": lambda a, b: F.gelu(a, approximate="tanh"),
    "softplus beta": lambda a, b: F.softplus(a, beta=2, threshold=1),
    "in place": lambda a, b: F.silu((a * b).sin_().div_(b).pow_(3), inplace=True).add_(a, alpha=3),
    "scalars": lambda a, b: 2 / a + b / 3 - 1.5**a + (1 - b).sub(a, alpha=0.3) + a[0] / b[0, 0],
    "pow": lambda a, b: a.abs() ** b + a**2,
    "fused": lambda a, b: (
        a.addcmul(b, a, value=0.3).addcdiv(a, b).lerp(b, 0.7).lerp(a, b.sigmoid())
    ),
    "sum": lambda a, b: a.sum() + b.sum(0) + torch.mean(input=a, axis=1, keepdims=True),
    "cumsum": lambda a, b: a.cumsum(0) + b[0, 0].cumsum(0),
    "softmax": lambda a, b: a.softmax(0) * F.log_softmax(b, dim=-1) + a.logsumexp([0, 1]),
    "var": lambda a, b: a.var() + b.std(0, correction=0) + sum(torch.var_mean(a, 1, keepdim=True)),
    "norm": lambda a, b: a.norm() + F.normalize(b) + a.norm(3, 0) + b.norm(1) + a.norm(np.inf),
    "cosine": lambda a, b: F.cosine_similarity(a, b),
    "layer_norm": lambda a, b: F.layer_norm(a, [6], b[0], b[1]) * F.layer_norm(b, [4, 6]),
    "rms_norm": lambda a, b: F.rms_norm(a, [6], b[0], 1e-6),
    "group_norm": lambda a, b: F.group_norm(a.view(2, 4, 3), 2, b[:, 0], b[:, 1]),
    "instance_norm": lambda a, b: F.instance_norm(a[None]) * b,
    "batch_norm": lambda a, b: F.batch_norm(a, None, None, b[0], b[1], training=True),
    "batch_norm eval": lambda a, b: F.batch_norm(a, b[2].detach(), b[3].detach().abs(), b[0], b[1]),
    "cross_entropy": lambda a, b: F.cross_entropy(a, CLASSES),
    "smoothed": lambda a, b: F.cross_entropy(a, CLASSES, b[0].detach().abs(), label_smoothing=0.1),
    "soft targets": lambda a, b: F.cross_entropy(a, b.softmax(1), label_smoothing=0.2),
    "nll": lambda a, b: F.nll_loss(a, CLASSES, reduction="none"),
    "mse": lambda a, b: F.mse_loss(a, b) + F.l1_loss(a, b, reduction="sum"),
    "huber": lambda a, b: F.huber_loss(a, b, delta=0.5) + F.smooth_l1_loss(a, b, beta=2),
    "bce": lambda a, b: F.binary_cross_entropy(a.sigmoid(), b.sigmoid()),
    "logits": lambda a, b: F.binary_cross_entropy_with_logits(a, b, pos_weight=PLACES.to(a.dtype)),
    "kl": lambda a, b: F.kl_div(a, b.softmax(1), reduction="batchmean"),
    "avg_pool": lambda a, b: F.avg_pool2d(a[None], 3, 2, 1, True, False) + F.avg_pool1d(b, 3).sum(),
    "ceil_mode": lambda a, b: F.avg_pool2d(a[None], (3, 2), 2, (1, 0), ceil_mode=True),
    "adaptive": lambda a, b: (
        F.adaptive_avg_pool2d(a[None], (3, 4)) + F.adaptive_avg_pool1d(b, 1)[0]
    ),
    "max_pool": lambda a, b: F.max_pool2d(a[None], 3, 1, 1) + F.max_pool1d(b, 3, 1, 1),
    "embedding": lambda a, b: F.embedding(PLACES, a, padding_idx=3),
    "indexing": lambda a, b: a[PLACES] * b[:, PLACES][0] + a.index_select(0, PLACES),
    "gather": lambda a, b: a.gather(1, PLACES.repeat(4, 1)) + a.index_add(1, PLACES, b, alpha=2),
    "scatter": lambda a, b: a.scatter_add(0, PLACES[None], b[:1]).index_put((PLACES,), b[0], True),
    "scatter_reduce": lambda a, b: a.scatter_reduce(1, PLACES.repeat(4, 1), b, "mean"),
    "copies": lambda a, b: F.pad(a, (2, 2), "reflect").unfold(1, 3, 1).repeat(2, 1, 1),
    "topk": lambda a, b: a.topk(2).values * b.sort().values[:, :2],
    "ranges": lambda a, b: a * torch.arange(0.1, 0.65, 0.1) + torch.linspace(-1, 2, 6),
    "NumPy integers": lambda a, b: a.softmax(np.int64(0)) + b.sum(np.int64(1), True),
    "idle dropout": lambda a, b: F.dropout(a.exp(), training=False, inplace=True),
    "no spread": lambda a, b: (a * 0).std(0) + F.pairwise_distance(a.T, b.T),
    "weighted": lambda a, b: F.l1_loss(a, b, weight=b.detach().abs()),
    "wider target": lambda a, b: F.mse_loss(a, MASK[:, :1].float().expand(4, 6)),
    "nearest": lambda a, b: F.interpolate(F.interpolate(a[None, None], (5, 13)), None, 1.5),
    "attention": lambda a, b: F.scaled_dot_product_attention(a[None], b[None], b[None], MASK),
    "grouped heads": lambda a, b: F.scaled_dot_product_attention(
        a.view(4, 3, 2), b.view(2, 6, 2), a.view(2, 6, 2)[:1], is_causal=True, enable_gqa=True
    ),
}


def with_gradients(call, dtype, block):
    inputs = [normal(4, 6, seed=seed).to(dtype).requires_grad_() for seed in (1, 2)]
    with block:
        result = call(*inputs)
    grad = normal(*result.shape, seed=3).to(result.dtype) if result.ndim else None
    return [result, *torch.autograd.grad(result, inputs, grad, materialize_grads=True)]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_route_and_its_gradients_mean_what_they_do_in_pytorch(call):
    theirs = with_gradients(call, torch.float64, torch.enable_grad())
    ours = with_gradients(call, torch.float32, reproducible(engine="torch"))
    torch.testing.assert_close(ours, theirs, check_dtype=False, rtol=2e-5, atol=2e-5)
    narrow = with_gradients(call, torch.bfloat16, reproducible(engine="torch"))
    native = call(*(normal(4, 6, seed=seed).bfloat16() for seed in (1, 2)))
    assert narrow[0].dtype == native.dtype
    with torch.inference_mode(), reproducible(engine="reference"):
        again = call(*(normal(4, 6, seed=seed).bfloat16() for seed in (1, 2)))
    assert same_bits(again, narrow[0])


def hostile(seed):
    random = np.random.default_rng(seed)
    corners = [0.0, -0.0, 1, 257, 259, -1, 2.0**-149, 3 * 2.0**-133, 1.5, np.inf, -np.inf, np.nan]
    anything = random.integers(0, 1 << 32, 60, np.uint32).view(np.float32)
    return torch.from_numpy(
        np.float32([*random.choice(corners, 48), *anything, *random.normal(size=60)])
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_the_device_engine_gives_the_references_bits_even_when_flushing(dtype):
    x, y, z = map(hostile, range(3))
    options, found = {"out_format": str(dtype).removeprefix("torch."), "engine": "reference"}, {}
    rows = [one.view(-1, 4) for one in (x, y, z)]
    for name, count in FUNCTIONS.items():
        found[name] = getattr(stdmm.ops, name)(*(x, y, z)[:count], **options)
    for name in ROWS:
        extra = {"eps": 0.125} if name in NORMS else {}
        given = rows[: 1 + (NORMS.index(name) + 1 if extra else 0)]
        found[name] = getattr(stdmm.ops, name)(*given, **options, **extra)
    torch.set_flush_denormal(True)
    try:
        ours = {n: reals.function(n, (x, y, z)[:count], dtype) for n, count in FUNCTIONS.items()}
        ours |= {name: reals.row_operation(name, *rows, finite(1, -3), dtype) for name in ROWS}
        ours["rms_norm"] = reals.row_operation("rms_norm", *rows[:2], None, finite(1, -3), dtype)
    finally:
        torch.set_flush_denormal(False)
    for name, expected in found.items():
        assert same_bits(ours[name].view(expected.shape), from_array(expected)), name


@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_what_pytorch_rounds_twice_or_in_some_order_is_rounded_once(engine):
    terms, x = torch.tensor([2.0**60, 1, -(2.0**60)]), normal(200)
    table, bias = torch.ones(2, 1, requires_grad=True), torch.ones(1, requires_grad=True)
    with always_fast(), reproducible(engine=engine):
        sums = terms.sum(), torch.zeros(1).index_add(0, torch.zeros(3).long(), terms)
        y = F.embedding(torch.tensor([1, 1, 1]), table)[:, 0] + bias
        fused, narrow = x.add(x.flip(0), alpha=0.1), x.bfloat16() + 0.1
    y.backward(terms)
    assert [float(one) for one in (*sums, table.grad[1], bias.grad)] == [1] * 4
    assert same_bits(fused, from_array(stdmm.ops.fma(x.flip(0), np.float32(0.1), x)))
    expected = stdmm.ops.add(x.bfloat16(), np.float32(0.1), out_format="bfloat16")
    assert same_bits(narrow, from_array(expected))


def test_attention_does_not_read_what_is_hidden():
    q, k, v = (normal(1, 4, 3, seed=seed) for seed in range(3))
    mask = MASK.clone()
    mask[1] = False
    with reproducible():
        clean = F.scaled_dot_product_attention(q, k, v, mask)
        k[0, 3], v[0, 3] = torch.nan, torch.inf
        for given in (mask, torch.zeros(4, 4).masked_fill(~mask, -torch.inf)):
            spoiled = F.scaled_dot_product_attention(q, k, v, given)
            assert same_bits(spoiled[0, :3], clean[0, :3])
            assert spoiled[0, 3].isnan().all()
    assert same_bits(clean[0, 1], torch.zeros(3))


def test_batch_norm_keeps_its_running_statistics():
    layers = [torch.nn.BatchNorm1d(6) for _ in range(2)]
    for x in (normal(4, 6), normal(0, 6)):
        layers[0](x)
        with reproducible():
            layers[1](x)
    torch.testing.assert_close(*(layer.state_dict() for layer in layers))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("SGD", {"momentum": 0.9, "weight_decay": 0.1, "nesterov": True}),
        ("SGD", {"momentum": 0.5, "dampening": 0.3, "maximize": True}),
        ("Adam", {"weight_decay": 0.1, "amsgrad": True}),
        ("AdamW", {}),
        ("Adamax", {}),
    ],
)
def test_optimizers_and_clipping_mean_what_they_do_in_pytorch(kind, options):
    def train(block, **form):
        x = normal(3, 4).requires_grad_()
        optimizer = getattr(torch.optim, kind)([x], lr=0.1, **options, **form)

        def closure():
            optimizer.zero_grad()
            (loss := x.square().sum()).backward()
            torch.nn.utils.clip_grad_norm_([x], 2.0, foreach=form.get("foreach"))
            return loss

        with block:
            losses = [optimizer.step(closure) for _ in range(3)]
        return x, x.grad, losses, optimizer.state[x]

    ours = train(reproducible(engine="torch"))
    torch.testing.assert_close(ours, train(torch.enable_grad()))
    for form in ("foreach", "fused")[: 1 if kind == "Adamax" else 2]:
        assert same_bits(train(reproducible(engine="torch"), **{form: True})[0], ours[0])


def test_an_optimizers_hooks_see_and_change_the_gradients():
    x, seen = torch.ones(1, requires_grad=True), []
    x.grad, optimizer = torch.ones(1), torch.optim.SGD([x], lr=1)
    optimizer.register_step_pre_hook(lambda *_: setattr(x, "grad", x.grad * 3))
    optimizer.register_step_post_hook(lambda *_: seen.append(x.grad.item()))
    with reproducible():
        optimizer.step()
        optimizer.step()
    assert (seen, x.item()) == ([3, 9], -11)


def test_a_convolution_can_be_differentiated_twice():
    def penalty(a, b):
        x, weight = a.view(2, 2, 6), b.view(4, 1, 6)[..., :3]
        y = F.conv1d(x, weight, stride=np.int64(2), dilation=np.int64(1), groups=2)
        first = torch.autograd.grad((y * y + y).sum(), (x, weight), create_graph=True)
        return sum(gradient.square().sum() for gradient in first)

    theirs = with_gradients(penalty, torch.float64, torch.enable_grad())
    ours = with_gradients(penalty, torch.float32, reproducible(engine="torch"))
    torch.testing.assert_close(ours, theirs, check_dtype=False, rtol=1e-4, atol=1e-3)


def test_a_sum_into_a_wider_tensor_is_rounded_once():
    with reproducible():
        narrow = torch.sum(torch.tensor([256, 1]).bfloat16(), 0, out=torch.empty(()))
        whole = torch.sum(torch.tensor([2**60, 1, -(2**60)]), 0, out=torch.empty(()))
    assert (narrow.item(), whole.item()) == (257, 1)


def test_an_encoder_with_padding_and_a_weighted_sampler_are_routed():
    layer = torch.nn.TransformerEncoderLayer(4, 2, 4, batch_first=True)
    encoder, x = torch.nn.TransformerEncoder(layer, 1).eval(), normal(1, 4, 4)
    with torch.inference_mode(), reproducible(engine="torch"):
        padded = encoder(x, src_key_padding_mask=~MASK[1:2])
        assert same_bits(padded[:, :2], encoder(x[:, :2]))
        assert list(torch.utils.data.WeightedRandomSampler([0, 2, 0], 2)) == [1, 1]


def test_routing_products_leaves_interpolation_to_pytorchs_own_kernel():
    resize = partial(F.interpolate, normal(1, 1, 4, 6), 13, mode="bicubic")
    with torch.inference_mode(), stdmm.torch.arithmetic("exact"):
        inside = resize()
    assert same_bits(inside, resize())


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.sum((0, -2)),
        lambda x: x.long().var(),
        lambda x: F.elu(x.long()),
        lambda x: F.glu(x[:3], 0),
        lambda x: F.celu(x, 0.0),
        lambda x: F.binary_cross_entropy_with_logits(x[:, :1], x[:, 0]),
        lambda x: F.binary_cross_entropy(x, x.sigmoid()),
        lambda x: F.cross_entropy(x, x[0]),
        lambda x: F.cross_entropy(x, CLASSES, torch.ones(7)),
        lambda x: F.nll_loss(x, x[:, 0]),
        lambda x: F.huber_loss(x, x, delta=-1.0),
        lambda x: F.layer_norm(x, [6], x[:, :1]),
        lambda x: F.batch_norm(x, None, None),
        lambda x: F.conv1d(x[None], x[None], stride=2, padding="same"),
        lambda x: F.conv1d(x[None], x[None, :, :2], padding=-1),
        lambda x: F.conv1d(x[None], x[None], x[0]),
        lambda x: F.conv1d(x[None, None], x[None, None], stride=(1, 1, 1)),
        lambda x: F.conv_transpose1d(x[None], x[:, None], output_padding=1),
        lambda x: torch.arange(0, 1, 0.0),
        lambda x: x.uniform_(1, 0),
        lambda x: x.normal_(0, -1),
        lambda x: x.bernoulli(),
        lambda x: torch.randint(1000, [3], dtype=torch.uint8),
    ],
)
def test_what_pytorch_refuses_is_refused(call):
    with pytest.raises((RuntimeError, ValueError)):
        call(normal(4, 6))
    with pytest.raises(stdmm.InputError), reproducible():
        call(normal(4, 6))


def test_a_batch_of_gradients_is_refused_clearly():
    x = normal(3).requires_grad_()
    with pytest.raises(stdmm.InputError, match="take them one at a time"), reproducible():
        torch.autograd.grad(x.sin(), x, torch.eye(3), is_grads_batched=True)


NOT_DENSE = {
    "sparse": lambda: torch.sparse_coo_tensor([[0, 0, 0]], [1.0, 2.0**-24, 2.0**-24], (2,)),
    "compressed": lambda: normal(2, 2).to_sparse_csr(),
    "nested": lambda: torch.nested.nested_tensor([normal(2), normal(3)]),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layout", NOT_DENSE)
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x * 0.1,
        lambda x: x + x,
        lambda x: x.mul(x),
        lambda x: x.relu(),  # These two add up the values of a place that is named twice.
        lambda x: x[0],
    ],
)
def test_nothing_is_computed_unreported_on_a_tensor_that_is_not_dense(layout, call):
    x = NOT_DENSE[layout]()
    with reproducible():
        copy = x.detach().clone()
        with pytest.raises(stdmm.InputError, match="its tensors are not dense"):
            call(copy)
    with pytest.warns(RuntimeWarning, match="not dense"), reproducible(strict=False) as counts:
        call(x)
    assert counts.unrouted.total() == 1


def test_random_bits_are_splitmix64():
    state = torch.empty((), dtype=torch.int64).random_(generator=torch.manual_seed(5)).item()
    expected = []
    for _ in range(4):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        expected.append((z ^ z >> 31) >> 1)
    assert sampling._bits([4], 63, "cpu", torch.manual_seed(5)).tolist() == expected


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (lambda n: torch.rand(n), 0.5, 12**-0.5),
        (lambda n: torch.empty(n).uniform_(-3, 3), 0, 3**0.5),
        (lambda n: torch.randn(n, dtype=torch.bfloat16), 0, 1),
        (lambda n: torch.empty(n).normal_(2, 3), 2, 3),
        (lambda n: torch.normal(torch.ones(n), 2.0), 1, 2),
        (lambda n: torch.nn.init.trunc_normal_(torch.empty(n), std=0.02), 0, 0.02),
        (lambda n: torch.empty(n).exponential_(2), 0.5, 0.5),
        (lambda n: torch.full([n], 0.2).bernoulli(), 0.2, 0.4),
        (lambda n: torch.empty(n).bernoulli_(0.2), 0.2, 0.4),
        (lambda n: F.dropout(torch.ones(n), 0.2), 1, 0.5),
        (lambda n: F.dropout1d(torch.ones(1, n, 1), 0.2), 1, 0.5),
        (lambda n: torch.randint(2, 5, [n]), 3, (2 / 3) ** 0.5),
        (lambda n: torch.randperm(n)[: n // 2] / n, 0.5, 12**-0.5),
        (lambda n: torch.tensor([0, 4.0, 1, 0]).multinomial(n, True), 1.2, 0.4),
        (lambda n: torch.tensor([0, 4.0, 1]).expand(n, 3).multinomial(2)[:, 0], 1.2, 0.4),
    ],
)
def test_samples_have_their_distribution_and_follow_the_seed(draw, mean, deviation):
    samples = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        with reproducible(engine="torch"):
            samples.append(draw(4000).double())
    assert torch.equal(*samples[:2]) and not torch.equal(*samples[1:])
    assert samples[0].mean().item() == pytest.approx(mean, abs=0.07 * deviation)
    assert samples[0].std().item() == pytest.approx(deviation, rel=0.07)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda x: x.atan(), "atan: this operator has no route"),
        (lambda x: x.prod(), "prod"),
        (lambda x: PLACES.atan(), "atan"),
        (lambda x: x.double().exp(), "exp: it has no route in torch.float64"),
        (lambda x: F.interpolate(x[None], size=9, mode="linear"), "upsample_linear1d"),
        (lambda x: torch.poisson(x * 0), "poisson"),
        (lambda x: torch.logspace(0, 3, 4, dtype=torch.int64), "logspace"),
        (lambda x: x.fmod(0.1), "fmod"),
        (lambda x: torch.view_as_complex(x.view(-1, 2)).abs(), "abs: it has no route"),
        (lambda x: torch.linalg.vector_norm(x, dtype=torch.float64), "no route in torch.float64"),
        (lambda x: x.round(decimals=1), "round"),
    ],
)
def test_anything_else_raises_or_is_counted(call, reason):
    with pytest.raises(stdmm.InputError, match=reason), reproducible():
        call(normal(4, 6))
    with pytest.warns(RuntimeWarning, match=reason), reproducible(strict=False) as routing:
        result = call(normal(4, 6))
    assert routing.unrouted.total() == 1
    assert torch.equal(result, call(normal(4, 6)))
