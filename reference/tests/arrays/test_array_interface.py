"""Arrays as users hold them: batches, views, byte orders, raw encodings and empty shapes."""

import ctypes
import io

import ml_dtypes
import naive
import numpy as np
import pytest
from naive_bridge import DTYPES, assert_same_bits, assert_same_scaled, codes_of

import stdmm

BF16 = ml_dtypes.bfloat16
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=["reference", "auto"])
def engine(request):
    return request.param


def small(*shape, dtype=np.float32):
    """Integers that every dtype here holds, and whose products NumPy sums exactly."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def numpys(a, b):
    return np.asarray(a.astype(np.float32) @ b.astype(np.float32) + 0, np.float32)


SHAPES = [
    ((3,), (3,)),
    ((3,), (3, 2)),
    ((2, 3), (3,)),
    ((3,), (4, 3, 2)),
    ((4, 2, 3), (3,)),
    ((4, 2, 3), (3, 5)),
    ((2, 1, 2, 3), (3, 3, 1)),
    ((1, 1, 1), (2, 1, 1, 1)),
    ((0,), (0,)),
    ((2, 0), (0, 3)),
    ((0, 3), (3, 2)),
    ((2, 3), (3, 0)),
    ((0, 2, 3), (1, 3, 2)),
    ((2, 2, 0), (0,)),
]


@pytest.mark.parametrize(("a_shape", "b_shape"), SHAPES)
def test_shapes_are_those_of_numpy(a_shape, b_shape, engine):
    a, b = small(*a_shape, dtype=BF16), small(*b_shape, dtype=BF16)
    product = numpys(a, b)
    c = small(*product.shape)
    for profile in ("exact", "blocked"):
        assert_same_bits(stdmm.matmul(a, b, arithmetic=profile, engine=engine), product)
        got = stdmm.matmul(a, b, c, alpha=2, bias=c, beta=3, arithmetic=profile, engine=engine)
        assert_same_bits(got, np.asarray(2 * product + 5 * c))


@pytest.mark.parametrize("shape", [(), (1,), (4,), (3, 1), (3, 4), (2, 1, 1), (2, 3, 4)])
def test_c_alpha_and_bias_broadcast(shape, engine):
    a, b, x = small(2, 3, 5), small(5, 4), small(*shape)
    product = numpys(a, b)
    for name, expected in (("c", product + x), ("bias", product + x), ("alpha", product * x + 0)):
        assert_same_bits(stdmm.matmul(a, b, engine=engine, **{name: x}), expected)


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def field(x):
    records = np.zeros(x.shape, [("pad", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "negative strides": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "every third": lambda x: np.repeat(x, 3, axis=1)[:, ::3],
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "unaligned": unaligned,
    "field of a record": field,
    "swapped bytes": lambda x: x.byteswap().view(x.dtype.newbyteorder()),
    "byte order spelt out": lambda x: x.view(x.dtype.newbyteorder().newbyteorder()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["binary64", "binary32", "bfloat16", "e4m3", "e2m1"])
def test_the_layout_changes_nothing(name, layout, engine):
    lay = LAYOUTS[layout]
    a, b, c = (small(*shape, dtype=DTYPES[name]) for shape in ((2, 35), (35, 3), (2, 3)))
    options = {"out_format": "binary32", "engine": engine}
    expected = numpys(a, b) + c.astype(np.float32)
    assert_same_bits(stdmm.matmul(lay(a), lay(b), lay(c), **options), expected)
    got = stdmm.matmul(
        lay(codes_of(a)), lay(codes_of(b)), c, a_format=name, b_format=name, **options
    )
    assert_same_bits(got, expected)
    assert_same_bits(stdmm.convert(lay(a), "binary16", engine=engine), a.astype(float).astype("f2"))
    quantized = stdmm.quantize(lay(b), "mxfp4", axis=0, engine=engine)
    np.testing.assert_array_equal(quantized.dequantize(), b.astype(float))


def test_a_row_repeated_by_a_zero_stride(engine):
    a, b = np.broadcast_to(small(2, 1), (2, 40)), np.broadcast_to(small(3), (40, 3))
    assert_same_bits(stdmm.matmul(a, b, engine=engine), numpys(a, b))


def test_encodings_from_ctypes(engine):
    a = (ctypes.c_uint16 * 2)(0x3F80, 0x4000)
    assert stdmm.matmul(a, a, a_format="bfloat16", b_format="bfloat16", engine=engine) == 5


@pytest.mark.parametrize("name", ["bfloat16", "e4m3", "e2m1", "int4"])
def test_the_void_dtype_that_an_npy_file_leaves(name):
    a, b, file = small(2, 3, dtype=DTYPES[name]), small(3, 2), io.BytesIO()
    np.save(file, a)
    loaded = np.load(io.BytesIO(file.getvalue()))
    assert loaded.dtype.type is np.void
    assert_same_bits(stdmm.matmul(loaded, b, a_format=name, engine="reference"), numpys(a, b))


@pytest.mark.parametrize("format", ["bfloat16", "BF16", " bf16 ", BF16, np.dtype(BF16)])
def test_a_named_format_takes_values_or_encodings(format):
    b = np.float32([1, 10])
    for a in ([1, 2], [1.0, 2.0], np.float16([1, 2]), np.uint64([0x3F80, 0x4000])):
        assert stdmm.matmul(a, b, a_format=format, engine="reference") == 21


@pytest.mark.parametrize(
    "items",
    [
        [ml_dtypes.float8_e4m3fn(1), np.int8(127)],
        [ml_dtypes.float4_e2m1fn(1), np.uint8(127)],
        [BF16(1), 257],
        [2**53, 0.1],
        [2**70, 1],
    ],
)
def test_a_list_of_mixed_types_is_not_rounded(items):
    assert stdmm.convert(items, "binary64", engine="reference").tolist() == list(map(float, items))


def test_a_list_of_one_type_keeps_it():
    a = [BF16(2**18), BF16(1), BF16(-(2**18))], [BF16(2**17), BF16(1), BF16(2**17)]
    assert_same_bits(stdmm.matmul(*a, arithmetic="blocked"), np.zeros((), np.float32))


def test_random_bits_as_python_integers_of_64_bits():
    bits = [2**63 - 1, 2**63, 2**64 - 1, 0]
    got = stdmm.convert(
        [1.25] * 4, "e2m1", rounding="stochastic", random_bits=bits, random_width=64
    )
    assert got.tolist() == [1, 1.5, 1.5, 1]


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
@pytest.mark.parametrize("name", [name for name in naive.FORMATS if name != "e8m0"])
def test_convert_keeps_the_shape(name, shape):
    got = stdmm.convert(np.zeros(shape), name, engine="reference")
    assert_same_bits(got, np.zeros(shape, DTYPES[name]))


def test_inputs_are_left_alone_and_results_are_the_callers_own(engine):
    x = np.uint32([[0x7F800001, 0x80000000], [0x3F800001, 1]]).view(np.float32)
    before = x.copy()
    for result in (
        stdmm.matmul(x, x, x, engine=engine),
        stdmm.matmul(x[:, :0], x[:0], x, engine=engine),
        stdmm.convert(x, "binary32", engine=engine),
        stdmm.causal_matmul(x, x, engine=engine),
        stdmm.quantize(x, "nvfp4", engine=engine).dequantize(),
    ):
        result[...] = 0
        assert_same_bits(x, before)


def test_options_as_numpy_scalars_and_in_any_case():
    x = small(3, 40)
    options = {"arithmetic": "Blocked", "rounding": "RTZ", "saturate": np.True_}
    assert_same_bits(stdmm.matmul(x, x.T, split=np.int8(32), **options), numpys(x, x.T))
    got = stdmm.quantize(x, "MXFP4", axis=np.int64(0), scale_rule="Ceil")
    assert_same_scaled(got, stdmm.quantize(x, "mxfp4", axis=0, scale_rule="ceil"))
