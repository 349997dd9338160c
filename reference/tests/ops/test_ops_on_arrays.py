"""Formats, shapes and bad input in `stdmm.ops`."""

import ml_dtypes
import numpy as np
import pytest
from naive_bridge import assert_same_bits

import stdmm
from stdmm import ops
from stdmm.core.functions import FUNCTIONS
from stdmm.core.rows import ROWS
from stdmm.engines.dispatch import always_fast

BF16, F16, F32 = ml_dtypes.bfloat16, np.float16, np.float32
X = F32(np.random.default_rng(0).normal(size=(3, 4, 5)))


@pytest.fixture(params=["reference", "auto"])
def engine(request):
    with always_fast():
        yield request.param


def test_every_operation_is_public():
    assert sorted(ops.__all__) == sorted([*FUNCTIONS, *ROWS])
    assert all(getattr(ops, name).__name__ == name for name in ops.__all__)


@pytest.mark.parametrize(
    ("operands", "options", "dtype"),
    [
        ((BF16(1), BF16(2)), {}, BF16),
        ((BF16(1), 0.1875), {}, BF16),
        (([2, 3], F16(1)), {}, F16),
        ((BF16(1), F16(2)), {}, F32),
        ((1, 2), {}, F32),
        ((ml_dtypes.float4_e2m1fn(1),) * 2, {}, F32),
        ((F32(1), F32(1)), {"x_format": "tf32", "y_format": "tf32"}, F32),
        ((np.uint16([0x3F80]), 1), {"x_format": "bfloat16"}, BF16),
        ((1, 2), {"out_format": F16}, F16),
    ],
)
def test_the_result_format(operands, options, dtype):
    assert ops.add(*operands, **options).dtype == dtype


def test_a_norm_has_the_format_of_x():
    assert ops.layer_norm(X.astype(BF16), X[0, 0], X[0, 1], eps=1e-5).dtype == BF16


def test_operands_broadcast_and_may_have_any_layout(engine):
    x, y = X.transpose(2, 0, 1)[::-1, :, :1], X[0, :, 0].astype(F16)
    assert_same_bits(ops.multiply(x, y, engine=engine), x * F32(y))
    assert_same_bits(ops.sqrt(abs(x).astype(">f4"), engine=engine), np.sqrt(abs(x)))
    assert_same_bits(ops.sqrt(abs(x).astype(F16), engine=engine), np.sqrt(abs(x).astype(F16)))
    assert_same_bits(ops.add(1, 2, engine=engine), np.array(3, F32))


@pytest.mark.parametrize("axis", [0, 1, -1, (0, 2), (2, 1), None, ()])
def test_axes(axis, engine):
    x = X.astype(F16).astype(np.float64)
    assert_same_bits(ops.sum(F32(x), axis=axis, engine=engine), np.array(x.sum(axis), F32))
    powers = np.exp(x)
    expected = powers / powers.sum(axis, keepdims=True)
    np.testing.assert_allclose(ops.softmax(F32(x), axis=axis, engine=engine), expected, 1e-7)


@pytest.mark.parametrize(
    ("axis", "shape", "spread"),
    [(1, (4,), (4, 1)), ((0, 2), (3, 5), (3, 1, 5)), (-1, (3, 1, 1), (3, 1, 1)), (0, (), ())],
)
def test_a_weight_lies_along_the_axes(axis, shape, spread, engine):
    weight = F32(2.0 ** np.arange(np.prod(shape))).reshape(shape)
    plain = ops.rms_norm(X, eps=0, axis=axis, engine=engine)
    got = ops.rms_norm(X, weight, eps=0, axis=axis, engine=engine)
    assert_same_bits(got, plain * weight.reshape(spread))


def test_empty_shapes(engine):
    nothing = np.zeros((2, 0), F32)
    for name, value in (("sum", 0), ("mean", np.nan), ("logsumexp", -np.inf)):
        assert_same_bits(getattr(ops, name)(nothing, engine=engine), np.full(2, value, F32))
        assert getattr(ops, name)(nothing.T, engine=engine).shape == (0,)
    for operation in (ops.exp, ops.cumsum, ops.softmax, ops.log_softmax):
        assert operation(nothing, engine=engine).shape == (2, 0)
    assert ops.layer_norm(nothing, nothing[0], eps=1, engine=engine).shape == (2, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.exp(0.1), "x is 0.1, which binary32 cannot hold: round it first"),
        (lambda: ops.add(X, [1, 2**24 + 1]), r"y\[1\] is 16777217.0"),
        (lambda: ops.exp(np.ones(2)), "x is float64, .* stdmm.convert"),
        (lambda: ops.exp(np.arange(2)), "x is int64"),
        (lambda: ops.exp(np.uint8([1])), "name the format that it holds with x_format="),
        (lambda: ops.exp(X, x_format="int8"), "x_format is int8: choose from"),
        (lambda: ops.exp(X, out_format="binary64"), "out_format is binary64: choose from"),
        (lambda: ops.exp("1"), "no format of the standard"),
        (lambda: ops.exp(X, engine="gpu"), "engine is 'gpu'"),
        (lambda: ops.add(X, X[0].T), r"\(3, 4, 5\), \(5, 4\), which do not broadcast"),
        (lambda: ops.sum(X, axis=3), "axis is 3, but x has 3 dimensions"),
        (lambda: ops.sum(X, axis=(0, -3)), "names an axis twice"),
        (lambda: ops.cumsum(X, axis=None), "runs along one axis"),
        (lambda: ops.rms_norm(X, X[0], eps=0), r"weight has the shape \(4, 5\).*\(5,\)"),
        (lambda: ops.layer_norm(X, None, X[0, :, 0], eps=0), r"bias has the shape \(4,\)"),
        (lambda: ops.rms_norm(X, eps=-1e-5), "eps is -1e-05: give a finite number"),
        (lambda: ops.rms_norm(X, eps=np.inf), "eps is inf"),
        (lambda: ops.rms_norm(X, eps=[1, 2]), "give a single number"),
        (lambda: ops.rms_norm(X, eps=None), "eps is a NoneType"),
        (lambda: ops.sum(np.broadcast_to(F32(1), 2**28 + 1)), r"the limit is 2\^28"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(stdmm.InputError, match=message):
        call()
