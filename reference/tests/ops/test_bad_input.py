"""Each invalid request gets an InputError of one line, which names the cause and the fix."""

import re
from functools import partial

import ml_dtypes
import numpy as np
import pytest

from stdmm import BlockScaled, InputError, causal_matmul, convert, matmul, pack, quantize, unpack

F, INTS, BYTES = np.ones((2, 2), np.float32), np.ones((2, 2), np.int8), np.ones((2, 32), np.uint8)
MX = BlockScaled(BYTES, BYTES[:, :1], "mxfp4")
NV = BlockScaled(BYTES, BYTES[:, :2], "nvfp4", tensor_scale=2)
stochastic = partial(convert, F, "e4m3", rounding="stochastic")
causal_nvfp4 = partial(causal_matmul, F, F, format="nvfp4")

OPERANDS = {
    "so K is 2 in one and 3 in the other": lambda: matmul(F, np.ones((3, 2))),
    "batch axes do not broadcast": lambda: matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1))),
    "b is a scalar": lambda: matmul(F, 2.0),
    "b is a NoneType: give an array": lambda: matmul(F, None),
    "a is not a rectangular array": lambda: matmul([[1.0, 2.0], [3.0]], F),
    "a is a masked array": lambda: matmul(np.ma.array(F), F),
    "dtype complex64, which is no format": lambda: matmul(F * 1j, F),
    "dtype bool, which is no format": lambda: matmul(F > 0, F),
    "OCP e4m3 is float8_e4m3fn": lambda: matmul(F.astype(ml_dtypes.float8_e4m3), F),
    "name the format of its values with a_format": lambda: matmul([1, 2], F),
    "name the format of its encodings with b_format": lambda: matmul(F, F.view(np.uint32)),
    "format is unknown: name it with a_format=": lambda: matmul(np.zeros(2, "V2"), F),
    "2-byte elements, but e4m3 takes 1": lambda: matmul(np.zeros(2, "V2"), F, a_format="e4m3"),
    "a is int32, which is no operand format": lambda: matmul(INTS.astype(np.int32), INTS),
    "a_format: 'fp8' could mean several formats: say e4m3": lambda: matmul(F, F, a_format="fp8"),
    "b_format: unknown format 'e9m9'": lambda: matmul(F, F, b_format="e9m9"),
    "a[1] is 0.3, which e4m3 cannot hold: round": lambda: matmul([1, 0.3], F, a_format="e4m3"),
    "is inf, which e4m3 cannot hold": lambda: matmul([1, np.inf], F, a_format="e4m3"),
    "is nan, which e2m1 cannot hold": lambda: matmul([1, np.nan], F, a_format="e2m1"),
    "is 8.0, which int4 cannot hold": lambda: matmul(8 * INTS, F, a_format="int4"),
    "which tf32 cannot hold": lambda: matmul(F + 2**-20, F, a_format="tf32"),
    "0x1, which is not an encoding of tf32": lambda: matmul(np.uint32([0, 1]), F, a_format="tf32"),
    "use stdmm.unpack": lambda: matmul(np.uint8([1, 0x21]), F, a_format="e2m1"),
    "too narrow for bfloat16": lambda: matmul(np.uint8([1, 2]), F, a_format="bf16"),
    ".view('uint16') for encodings": lambda: matmul(np.int16([0x3F80, 0]), F, a_format="bf16"),
    "9007199254740993, which binary64 cannot hold": lambda: matmul([2**53 + 1, 0.5], F),
}
OPTIONS = {
    "c has the shape (3,), which does not broadcast": lambda: matmul(F, F, np.ones(3)),
    "alpha has the shape (1, 2, 2)": lambda: matmul(F, F, alpha=F[None]),
    "beta has the shape (2, 2): give a single number": lambda: matmul(F, F, beta=F, bias=F),
    "c is 0.1, which binary32 cannot hold": lambda: matmul(F, F, 0.1, arithmetic="blocked"),
    "c is 0.5, which int32 cannot hold": lambda: matmul(INTS, INTS, 0.5, out_format="binary32"),
    "c is 2147483648.0, which int32 cannot hold": lambda: matmul(INTS, INTS, 2**31),
    "c is a BlockScaled: give an array": lambda: matmul(F, F, MX),
    "needs two integer operands": lambda: matmul(F, INTS, out_format="int32"),
    "takes no alpha, beta or bias": lambda: matmul(INTS, INTS, beta=1),
    "e2m1 is no result format": lambda: matmul(F, F, out_format="e2m1"),
    "out_format: 32 is not a format": lambda: matmul(F, F, out_format=32),
    "rounding is 'stochastic': choose from rne": lambda: matmul(F, F, rounding="stochastic"),
    "saturate is 'false': give True or False": lambda: matmul(F, F, saturate="false"),
    "split is 48: give a positive multiple of 32": lambda: matmul(F, F, split=48),
    "split is 0": lambda: matmul(F, F, split=0),
    "split is 32.0: give an integer": lambda: matmul(F, F, split=32.0),
    "engine is 'gpu': choose from": lambda: matmul(F, F, engine="gpu"),
    "unknown arithmetic 'blockd'": lambda: matmul(F, F, arithmetic="blockd"),
    "accumulator is for device models": lambda: matmul(F, F, accumulator="binary16"),
}
CONVERSION = {
    "e8m0 is not a destination": lambda: convert(F, "e8m0"),
    "x[1] is NaN, and int8 has no NaN": lambda: convert([1, np.nan], "int8"),
    "needs random_bits": stochastic,
    "pass rounding='stochastic'": lambda: convert(F, "e4m3", random_bits=BYTES),
    "random_bits has the dtype float32": lambda: stochastic(random_bits=F),
    "its width is unknown: give random_width": lambda: stochastic(random_bits=[1, 2]),
    "random_width is 65": lambda: stochastic(random_bits=1, random_width=65),
    "random_bits[1] is 4: give": lambda: stochastic(random_bits=[3, 4], random_width=2),
    "random_bits[0] is -1": lambda: stochastic(random_bits=np.int8([-1, 0]), random_width=8),
    "is 18446744073709551616": lambda: stochastic(random_bits=[0, 2**64], random_width=64),
    "random_bits is not a rectangular": lambda: stochastic(random_bits=[[1], []], random_width=2),
    "random_bits has the shape (2, 32)": lambda: stochastic(random_bits=BYTES),
}
BLOCK_SCALES = {
    "say mxfp8-e4m3 or mxfp8-e5m2": lambda: quantize(F, "mxfp8"),
    "unknown block-scaled format 'e4m3'": lambda: quantize(F, "e4m3"),
    "'e4m3-e8m0-16' is outside the standard": lambda: quantize(F, "e4m3-e8m0-16"),
    "no quantization into e4m3-binary32-128": lambda: quantize(F, "e4m3-binary32-128"),
    "scale_rule is 'round': choose from": lambda: quantize(F, "mxfp4", scale_rule="round"),
    "nvfp4 has its own scale rule": lambda: quantize(F, "nvfp4", scale_rule="ceil"),
    "axis is 2, but x has 2 dimensions": lambda: quantize(F, "mxfp4", axis=2),
    "leave out tensor_scale": lambda: quantize(F, "mxfp4", tensor_scale=1),
    "is 0.0: give a positive, finite number": lambda: quantize(F, "nvfp4", tensor_scale=0),
    "round it first, with numpy.float32": lambda: quantize(F, "nvfp4", tensor_scale=0.1),
    "shape (2, 2), but (2, 1) was expected": lambda: BlockScaled(BYTES, BYTES[:, :2], "mxfp4"),
    "these would fit axis=0": lambda: BlockScaled(BYTES, BYTES[:1], "mxfp4"),
    "give powers of two": lambda: BlockScaled(BYTES[0], [3.0], "mxfp4"),
    "is -1.0, which ue4m3 cannot hold": lambda: BlockScaled(BYTES[0], [1.0, -1.0], "nvfp4"),
    "pass it to matmul as alpha": lambda: BlockScaled(BYTES[0], [1], "mxfp4", tensor_scale=1),
    "b has its blocks along axis 1, but they were expected along K": lambda: matmul(F, MX),
    "leave out a_format": lambda: matmul(MX, MX.T, a_format="e2m1"),
    "tensor scale cannot be used with c: pass it as bias": lambda: matmul(NV, MX.T, 0.0),
    "only e2m1, int4 and uint4 are packed": lambda: pack(F),
    "give the bytes as uint8": lambda: unpack(F, "e2m1"),
    "length is 62, but axis 1 has 32 bytes": lambda: unpack(BYTES, "e2m1", length=62),
}
CAUSAL = {
    "positions 1 to 2, but v has 2 tokens": lambda: causal_matmul(F, F, offset=1),
    "positions -1 to 0": lambda: causal_matmul(F, F, offset=-1),
    "p has the shape (2, 2) and v has (1, 2)": lambda: causal_matmul(F, F[:1]),
    "must not be integers": lambda: causal_matmul(F, INTS),
    "pass them unquantized": lambda: causal_matmul(MX, MX.T),
    "choose from exact, blocked": lambda: causal_matmul(F, F, arithmetic="nvidia-hopper"),
    "leave out tensor_scales": lambda: causal_matmul(F, F, tensor_scales=(1, 1)),
    "would leak later tokens": causal_nvfp4,
    "needs tensor_scales=(that of p, that of v)": lambda: causal_nvfp4(tensor_scales=np.array(1)),
    "tensor_scales[1] is inf": lambda: causal_nvfp4(tensor_scales=(1, np.inf)),
    "tensor_scales[0] has the shape (2,)": lambda: causal_nvfp4(tensor_scales=(F[0], 1)),
}
CASES = [
    item for part in (OPERANDS, OPTIONS, CONVERSION, BLOCK_SCALES, CAUSAL) for item in part.items()
]


@pytest.mark.parametrize(("message", "call"), CASES, ids=[message for message, _ in CASES])
def test_is_refused(message, call):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        call()
    assert "\n" not in str(caught.value)
