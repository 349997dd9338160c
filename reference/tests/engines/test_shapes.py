"""Tiles, chunks, batches and views: a result depends on its own row and column alone."""

import numpy as np
import pytest
from engines import cases
from engines.cases import assert_matches_reference, assert_same, bits, fast, seeded

import stdmm
from stdmm.engines import reference
from stdmm.engines.cpu import exact

ARITHMETICS = [
    ("exact", "bfloat16"),
    ("exact", "binary64"),
    ("exact", "nvfp4"),
    ("blocked", "bfloat16"),
    ("blocked", "binary32"),
    ("blocked", "mxfp4"),
    ("nvidia-hopper", "bfloat16"),
]


def assert_sample_matches(request, rng, count):
    """Compare some results, corners included, of a product too large for the reference."""
    got, problem = cases.fast_with_problem(request)
    indices = [rng.integers(got.shape) for _ in range(count)] + [np.array(got.shape) - 1]
    indices = [tuple(map(int, index)) for index in indices]
    expected = [reference.element(problem, index) for index in indices]
    assert [int(got[index]) for index in indices] == expected


@pytest.mark.parametrize(
    "m, n, length", [(1, 700, 300), (290, 275, 140), (1030, 3, 33), (2, 1100, 5), (3, 2, 2300)]
)
@pytest.mark.parametrize("arithmetic, format", ARITHMETICS)
def test_many_tiles_and_chunks(arithmetic, format, m, n, length):
    rng = seeded(arithmetic, format, m)
    request = cases.operands(rng, format, format, m, n, length) | {"arithmetic": arithmetic}
    request["c"] = cases.values(rng, "binary32", (m, n))
    if rng.random() < 0.5:
        cases.add_epilogue(rng, request, m, n)
    assert_sample_matches(request, rng, min(3000 // length, 40))


@pytest.mark.parametrize(
    "batches",
    [
        ((3,), (3,)),
        ((2, 2), ()),
        ((), (3,)),
        ((2, 1), (1, 3)),
        ((2, 1, 2), (3, 2)),
        ((2, 1, 2, 1, 2), (2, 1, 2, 1)),
        ((0,), (1,)),
    ],
)
@pytest.mark.parametrize("arithmetic, format", ARITHMETICS)
def test_batches_broadcast(arithmetic, format, batches):
    rng = seeded(arithmetic, format, batches)
    request = cases.operands(rng, format, format, 2, 2, 18, batches) | {"arithmetic": arithmetic}
    shape = (*np.broadcast_shapes(*batches), 2, 2)
    request["c"] = cases.values(rng, "binary32", shape)
    request["bias"] = cases.values(rng, "bfloat16", shape[rng.integers(len(shape)) :])
    assert_matches_reference(stdmm.matmul, request)


@pytest.mark.parametrize("arithmetic", ["exact", "blocked", "nvidia-hopper"])
def test_batch_shapes_give_the_same_bits(arithmetic):
    rng = seeded(arithmetic)
    a, b = (cases.values(rng, "bfloat16", (count, 70), centre=0) for count in (240, 120))
    whole = fast(stdmm.matmul, {"a": a, "b": b.T, "arithmetic": arithmetic})
    for rows, columns in [(1, 120), (240, 1), (8, 5), (3, 40), (48, 24)]:
        request = {"a": a.reshape(-1, 1, rows, 70), "b": b.reshape(-1, columns, 70).mT}
        tiles = fast(stdmm.matmul, request | {"arithmetic": arithmetic})
        assert_same(tiles.swapaxes(1, 2).reshape(whole.shape), whole, request)


@pytest.mark.parametrize("m, n, length", [(0, 3, 4), (3, 0, 4), (2, 3, 0)])
@pytest.mark.parametrize("arithmetic, format", ARITHMETICS)
def test_empty_shapes(arithmetic, format, m, n, length):
    rng = seeded(arithmetic, format)
    request = cases.operands(rng, format, format, m, n, length) | {"arithmetic": arithmetic}
    assert_matches_reference(stdmm.matmul, request)
    request["c"] = cases.values(rng, "binary32", (m, n), specials=1)
    assert_matches_reference(stdmm.matmul, request)
    assert_matches_reference(stdmm.matmul, request | {"alpha": -3.0, "split": 32})


@pytest.mark.parametrize("arithmetic", ["exact", "blocked"])
def test_reversed_repeated_and_unaligned_views(arithmetic):
    rng = seeded(arithmetic)
    x = cases.values(rng, "binary32", (8, 40), centre=0)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    views = [x[::-2, ::-2], np.broadcast_to(x[0, :20], (4, 20)), unaligned[:4, 20:]]
    for a, b in zip(views, views[1:] + views[:1], strict=True):
        assert_matches_reference(stdmm.matmul, {"a": a, "b": b.T, "arithmetic": arithmetic})
        assert_matches_reference(stdmm.convert, {"x": a, "format": "e4m3"})
        assert_matches_reference(stdmm.quantize, {"x": a, "format": "mxfp4", "axis": 0})


@pytest.mark.parametrize("format", ["binary64", "binary32"])
def test_slices_settle_what_the_bound_cannot(monkeypatch, format):
    rng, calls, original = seeded(format), [], exact._by_slices
    monkeypatch.setattr(exact, "_by_slices", lambda *xs: calls.append(1) or original(*xs))
    # Slices pay only on large tiles, and each thread has its own.
    monkeypatch.setattr(exact, "shares", lambda _: 1)
    a, b = (rng.standard_normal((300, 400)).astype(format.replace("binary", "float")) for _ in "ab")
    request = {"a": a, "b": b.T, "c": a[:, :300], "out_format": "binary64", "rounding": "rup"}
    assert_sample_matches(request, rng, 20)
    assert calls
    sliced = bits(stdmm.matmul(**request))
    monkeypatch.setattr(exact, "_slicing_side", lambda *_: 0)
    assert_same(fast(stdmm.matmul, request), sliced, request)


@pytest.mark.parametrize("threads", [2, 3, 7])
@pytest.mark.parametrize("room", [0, exact._ALL_ROOMS])
def test_the_threads_tiles_cover_the_result(threads, room, monkeypatch):
    monkeypatch.setattr(exact, "shares", lambda _: threads)
    monkeypatch.setattr(exact, "_ALL_ROOMS", room)
    rng = seeded(threads)
    for batch, m, n in [((), 1, 1), ((), 5, 40), ((), 41, 2), ((2,), 9, 8), ((5,), 6, 1)]:
        a, b = (rng.integers(-9, 9, (*batch, *x)).astype("f2") for x in ((m, 30), (30, n)))
        assert (
            fast(stdmm.matmul, {"a": a, "b": b}).view("f4") == a.astype(int) @ b.astype(int)
        ).all()
