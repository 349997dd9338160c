"""Each `on_...` function runs on every rank of a group, in processes that are forked once."""

import os
from fractions import Fraction
from itertools import pairwise
from math import inf, nan
from unittest import mock

import hostile
import numpy as np
import pytest
from naive_bridge import typed

import stdmm

torch = pytest.importorskip("torch")
from rank_pool import Pool
from torch import distributed
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor, parallel
from torch.nn.functional import linear

from stdmm.torch import all_reduce, all_reduce_hook, exact, matmul, sums, wire
from stdmm.torch.plans import Plan, forced
from stdmm.torch.tensors import from_array, to_array

SIZES = pytest.mark.parametrize("size", [1, 2, 3, 4])


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    pool = Pool(tmp_path_factory)
    yield pool
    pool.stop()


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def bits(x):
    x = np.asarray(to_array(x))
    return x.shape, x.dtype.name, x.tobytes()


def reference(*inputs, **options):
    options = {name: to_array(value) for name, value in options.items()}
    return bits(stdmm.matmul(*map(to_array, inputs), engine="reference", **options))


def on_parts(group, a, b, cuts, options):
    part = slice(*cuts[group.rank() : group.rank() + 2])
    with forced(Plan(results=24, long_results=7, elements=400)):
        return bits(matmul(from_array(a)[..., part], from_array(b)[part], group=group, **options))


def check_parts(ranks, a, b, cuts, **options):
    size, a, b = len(cuts) - 1, to_array(a), to_array(b)
    assert ranks(size, on_parts, a, b, cuts, options) == [reference(a, b, **options)] * size


@pytest.mark.parametrize("cuts", [(0, 3), (0, 1, 3), (0, 1, 2, 3), (0, 1, 1, 2, 3), (0, 0, 0, 3)])
def test_large_products_cancel_between_ranks(ranks, cuts):
    a, b = np.float32([[2**30, 1, -(2**30)]]), np.float32([[2**30], [1], [2**30]])
    assert set(ranks(len(cuts) - 1, on_parts, a, b, cuts, {})) == {bits(np.float32([[1]]))}


@pytest.mark.parametrize("name", ["bfloat16", "e5m2", "binary32", "binary64"])
def test_hostile_operands_in_any_parts(ranks, name):
    rng = hostile.seeded("ranks", name)
    for size, result in ((2, "binary64"), (3, "bfloat16"), (4, "binary32")):
        a, b = (typed(name, [x.codes for x in side]) for side in hostile.operands(rng, name, name))
        cuts = [0, *sorted(rng.choices(range(a.shape[1] + 1), k=size - 1)), a.shape[1]]
        check_parts(ranks, a, b.T, cuts, out_format=result, rounding=rng.choice(["rne", "rup"]))


def test_infinities_meet_between_ranks(ranks):
    a = np.float32([[inf, 1, -inf], [inf, 1, inf], [1, nan, 1], [1, 1, -inf], [1, 2, 3]])
    check_parts(ranks, a, np.float32([[1, 0], [1, 1], [1, 1]]), (0, 1, 2, 3))


@pytest.mark.parametrize("cuts", [(0, 5, 5, 39, 40), (0, 0, 0)])
def test_the_addend_and_the_bias_count_once(ranks, cuts):
    a, b = normal(2, 3, cuts[-1]), normal(cuts[-1], 6)
    check_parts(ranks, a, b, cuts, c=1.5, alpha=0.1, beta=-3, bias=to_array(normal(6)))


def test_integers_wrap_once(ranks):
    a = np.full((2, 9), -128, np.int8)
    check_parts(ranks, a, a.T, (0, 2, 2, 9), c=np.int32(2**31 - 1))


@pytest.mark.parametrize(
    ("cuts", "split"), [((0, 0, 64, 96, 110), 32), ((0, 64, 110, 110), 64), ((0, 0, 110), None)]
)
def test_in_blocked_the_parts_are_segments(ranks, cuts, split):
    a, b = normal(5, 110), normal(110, 6)
    check_parts(ranks, a, b, cuts, arithmetic="blocked", split=split, c=1000.25)


@pytest.mark.parametrize("split", [None, 64])
def test_blocked_refuses_parts_that_are_no_segments(ranks, split):
    a, options = np.ones((64, 64), np.float16), {"arithmetic": "blocked", "split": split}
    for error in ranks.outcomes(2, on_parts, a, a, (0, 32, 64), options):
        assert isinstance(error, stdmm.InputError)
        assert "hold [32, 32] of K" in str(error)


def on_gradients(group, cuts):
    part = slice(*cuts[group.rank() : group.rank() + 2])
    inputs = [x.requires_grad_() for x in (normal(4, 9)[:, part], normal(9, 5)[part], normal(5))]
    matmul(*inputs[:2], bias=inputs[2], group=group).backward(normal(4, 5).float())
    return [bits(x.grad) for x in inputs]


def test_each_rank_gets_its_part_of_the_gradients(ranks):
    cuts, grad, options = (0, 2, 2, 9), normal(4, 5), {"out_format": "bfloat16"}
    assert ranks(3, on_gradients, cuts) == [
        [
            reference(grad, normal(9, 5)[start:stop].T, **options),
            reference(normal(4, 9)[:, start:stop].T, grad, **options),
            reference(torch.ones(4), grad, **options),
        ]
        for start, stop in pairwise(cuts)
    ]


def on_traffic(group, dtype, rows):
    a, b = normal(rows, 500 + group.rank(), dtype=dtype), normal(500 + group.rank(), 300)
    with mock.patch.object(distributed, "all_reduce", wraps=distributed.all_reduce) as spy:
        results = matmul(a, b.to(dtype), group=group).numel()
    return sum(call.args[0].nbytes for call in spy.call_args_list) / 8 / results


@pytest.mark.parametrize("rows", [1, 40])
def test_ordinary_data_takes_under_three_words_a_result(ranks, rows):
    assert all(1 < words < 3 for words in ranks(4, on_traffic, torch.float32, rows))


def on_all_reduce(group, terms):
    x = from_array(terms[group.rank()])
    return bits(all_reduce(x.mT, group).mT), bits(x)


@SIZES
@pytest.mark.parametrize("name", ["bfloat16", "binary32", "binary64"])
def test_all_reduce_rounds_the_exact_sum_once(ranks, size, name):
    rng = hostile.seeded("all_reduce", size, name)
    columns = [hostile.codes(rng, name, size) for _ in range(32)]
    terms = np.vstack([typed(name, columns), typed(name, [[0] * size] * 3)])
    terms[-1] = [2.0**60, 1, -(2.0**60), 0.5][:size]
    terms = terms.T.reshape(size, 5, 7)
    total = reference(np.moveaxis(terms, 0, -1), np.ones(size, np.float32), out_format=name)
    assert ranks(size, on_all_reduce, terms) == [(total, bits(own)) for own in terms]


def on_small_sums(group):
    x = torch.tensor(float(group.rank()), requires_grad=True)
    total = all_reduce(x)
    (3 * total).backward()
    return total.item(), x.grad.item(), all_reduce(torch.ones(0, 2), group).shape


def test_all_reduce_of_a_scalar_and_of_nothing_in_the_default_group(ranks):
    assert ranks(4, on_small_sums) == [(6, 3, (0, 2))] * 4


def on_data_parallel(group):
    layer = torch.nn.Linear(1, 1, bias=False)
    model = torch.nn.parallel.DistributedDataParallel(layer, process_group=group)
    model.register_comm_hook(group, all_reduce_hook)
    with stdmm.torch.reproducible(engine="torch"):
        model(torch.tensor([2.0**60, 1, -(2.0**60), 2])[group.rank(), None]).backward()
    return layer.weight.grad.item()


def test_the_hook_averages_from_the_exact_sum(ranks):
    assert ranks(4, on_data_parallel) == [0.75] * 4
    assert ranks(3, on_data_parallel) == [np.float32(1 / 3)] * 3


def gathered(x):
    return bits(x.full_tensor() if isinstance(x, DTensor) else x)


def train(block, arithmetic, hidden, mesh=None):
    """The bits of a small model's output and gradients, and of its weights after a step."""
    nn = torch.nn
    activation = nn.GELU() if block == "reproducible" else nn.ReLU()
    model = nn.Sequential(nn.Linear(6, hidden), activation, nn.Linear(hidden, 7), nn.Linear(7, 5))
    for weight in model.parameters():
        weight.data = normal(*weight.shape, dtype=torch.float32)
    if mesh is not None:
        # A plain tensor does not tell the next layer that its shards are uneven.
        first = parallel.ColwiseParallel(use_local_output=hidden % mesh.size() == 0)
        last = parallel.ColwiseParallel(output_layouts=Replicate())
        parallel.parallelize_module(
            model, mesh, {"0": first, "2": parallel.RowwiseParallel(), "3": last}
        )
    x, grad = normal(2, 3, 6).float().requires_grad_(), normal(2, 3, 5).float()
    with getattr(stdmm.torch, block)(arithmetic, engine="torch", strict=True):
        y = model(x) @ normal(5, 5).float()
        y.backward(grad)
        if block == "reproducible":
            torch.optim.AdamW(model.parameters()).step()
    weights = list(model.parameters())
    return [gathered(x) for x in (y, x.grad, *(w.grad for w in weights), *weights)]


def on_tensor_parallel(group, *setting):
    return train(*setting, DeviceMesh.from_group(group, "cpu"))


@pytest.mark.parametrize(
    ("size", "setting"),
    [
        *((size, ("reproducible", "exact", 12)) for size in (1, 2, 3, 4)),
        (3, ("arithmetic", "exact", 12)),
        (4, ("reproducible", "exact", 5)),
        (2, ("arithmetic", "blocked", 12)),
    ],
)
def test_parallel_layers_give_the_unsharded_bits(ranks, size, setting):
    assert ranks(size, on_tensor_parallel, *setting) == [train(*setting)] * size


def product_and_gradients(a, b, bias, grad):
    inputs = [x.requires_grad_() for x in (a, b, bias)]
    with stdmm.torch.arithmetic("exact", engine="torch", strict=True):
        d = torch.baddbmm(bias, a, b, beta=0.3, alpha=3) if b.ndim == 3 else linear(a, b.T, bias)
        return [gathered(x) for x in (d, *torch.autograd.grad(d, inputs, grad))]


def grid_inputs(b_shape):
    return [normal(*x, dtype=torch.float32) for x in ((3, 5, 7), b_shape, (6,), (3, 5, 6))]


def on_grid(group, b_shape, layouts):
    mesh = init_device_mesh("cpu", (2, 2))
    for_all = []
    for layout in layouts:
        placements = [[Replicate() if n is None else Shard(n) for n in own] for own in layout]
        pairs = zip(grid_inputs(b_shape), [*placements, None, None], strict=True)
        for_all.append(product_and_gradients(*(distribute_tensor(x, mesh, p) for x, p in pairs)))
    return for_all


@pytest.mark.parametrize(
    ("b_shape", "layouts"),
    [
        ((7, 6), [((0, 2), (None, 0)), ((0, 1), (None, None)), ((2, 2), (0, 0)), ((1, 2), (1, 1))]),
        ((3, 7, 6), [((0, None), (0, 2)), ((1, 2), (None, None))]),
    ],
)
def test_any_axes_may_be_divided_over_a_grid(ranks, b_shape, layouts):
    expected = product_and_gradients(*grid_inputs(b_shape))
    assert ranks(4, on_grid, b_shape, layouts) == [[expected] * len(layouts)] * 4


def on_refusals(group):
    mesh = DeviceMesh.from_group(group, "cpu")
    whole, part = (
        DTensor.from_local(torch.ones(2, 2), mesh, [x]) for x in (Replicate(), Partial())
    )
    with pytest.raises(stdmm.InputError, match="to_local"):
        matmul(whole, whole)
    with pytest.raises(stdmm.InputError, match="of which this rank is a member"):
        all_reduce(torch.ones(1), distributed.GroupMember.NON_GROUP_MEMBER)
    for other, message in ((part, "a Partial operand"), (torch.ones(2, 2), "not all DTensors")):
        with stdmm.torch.arithmetic("exact", strict=True), pytest.raises(stdmm.InputError) as error:
            whole @ other
        assert message in str(error.value)


def test_what_cannot_be_shared_is_named(ranks):
    assert ranks.outcomes(2, on_refusals) == [None, None]


ODD_CALLS = {
    "the result's shape is (2, 2) on rank 0 of the group, and (3, 2) on rank 1": {"a": (3, 4)},
    "K is 5 in one and 4": {"a": (2, 5)},
    "rounding is rne on rank 0 of the group, and rtz on rank 1": {"rounding": "rtz"},
    "bias is binary32 of shape (1, 2) with the hash": {"bias": torch.tensor([1.0, 2])},
    "choose from exact, blocked": {"arithmetic": "h100"},
    "alpha has no gradient": {"alpha": torch.ones((), requires_grad=True)},
    "the call is matmul on rank 0 of the group, and all_reduce": {"sum": torch.ones(2)},
    "x is torch.int64: give a floating tensor": {"sum": torch.ones(2).long()},
}


def on_odd_call(group, message):
    options = {"bias": torch.ones(2)} | (ODD_CALLS.get(message, {}) if group.rank() == 1 else {})
    if "sum" in options:
        return all_reduce(options["sum"], group)
    return bits(
        matmul(torch.ones(options.pop("a", (2, 4))), torch.ones(4, 2), group=group, **options)
    )


@pytest.mark.parametrize("message", ODD_CALLS)
def test_a_rank_that_disagrees_gives_every_rank_an_error(ranks, message):
    for error in ranks.outcomes(3, on_odd_call, message):
        assert isinstance(error, stdmm.InputError)
        assert message in str(error)
    assert ranks(3, on_odd_call, None) == [bits(np.full((2, 2), 13, np.float32))] * 3


STEPS = {"_in_parts": sums, "dot": exact, "to_words": wire, "from_words": wire}


def on_failure(group, step, fatal):
    def fail(*_):
        if fatal:
            os._exit(1)
        raise MemoryError("no room")

    with mock.patch.object(
        STEPS[step], step, fail if group.rank() == 2 else getattr(STEPS[step], step)
    ):
        a = torch.tensor([2.0**60, 1, -(2.0**60), 1])[group.rank(), None]
        return matmul(a, torch.ones(1), group=group).item()


@pytest.mark.parametrize("step", STEPS)
def test_a_rank_that_fails_midway_gives_every_rank_an_error(ranks, step):
    errors = ranks.outcomes(4, on_failure, step, False)
    assert [type(error) for error in errors] == [RuntimeError] * 2 + [MemoryError, RuntimeError]
    assert str(errors[0]) == "rank 2 of the group failed with MemoryError: no room"
    assert ranks(4, on_odd_call, None) == [bits(np.full((2, 2), 17, np.float32))] * 4


def test_a_group_is_checked():
    with pytest.raises(stdmm.InputError, match="init_process_group"):
        all_reduce(torch.ones(1))


def test_the_words_are_those_of_the_annex():
    rows = [[2.0**60, -1, 2.0**-70], [-(2.0**31), 0.75, 0], [0] * 3, [nan, 1, 1], [1, -inf, 1]]
    a = torch.tensor([rows], dtype=torch.float64)
    x = exact.dot(a, torch.ones_like(a[:, :1]), 100)[0, :, 0].carried()
    q, top = wire.extent(x)
    words = wire.to_words(x, q, top).T.tolist()
    assert [own[:3] for own in words] == [[0, 0, 0]] * 3 + [[1, 0, 0], [0, 0, 1]]
    assert all(abs(digit) < 2**32 for own in words for digit in own)
    values = [sum(d * Fraction(2) ** (q + 32 * j) for j, d in enumerate(own[3:])) for own in words]
    assert values == [sum(map(Fraction, row)) for row in rows[:3]] + [0, 0]


def test_a_rank_that_ends_gives_the_others_an_error(ranks):
    errors = ranks.outcomes(4, on_failure, "dot", True)
    assert isinstance(errors.pop(2), EOFError)
    assert all(isinstance(error, RuntimeError) for error in errors)
