"""Moving values between formats without rounding, against the naive decoder."""

import naive
import numpy as np
import pytest

import stdmm
from stdmm import InputError
from stdmm.arrays.codes import Encoded, code_dtype
from stdmm.arrays.reading import exactly
from stdmm.core.formats import BINARY64, FORMATS


def in_format(numbers, format):
    source = Encoded(np.array(numbers, np.float64).view(np.uint64), BINARY64)
    return exactly(source, format, "x", "round it").codes


@pytest.mark.parametrize("name", sorted(naive.FORMATS.keys() - {"binary64"}))
def test_every_value_finds_its_code_and_its_neighbours_are_refused(name):
    format, rng = FORMATS[name], np.random.default_rng(0)
    width = format.bits - format.padding
    ends = [0, 1, format.largest_rank, min(format.largest_rank + 1, (1 << width) - 1)]
    drawn = range(1 << width) if width <= 8 else [*ends, *rng.integers(0, 1 << width, 2000)]
    codes = np.array([code << format.padding for code in drawn], code_dtype(format))
    values = np.array([float(naive.decode(name, int(code))) for code in codes])
    zeros = (values == 0) & (codes != 0)
    values[zeros] = -0.0
    expected = np.where(np.isnan(values), format.nan_code or 0, codes)
    assert in_format(values, format).tolist() == expected.tolist()
    finite = values[np.isfinite(values)]
    unheld = [*np.nextafter(rng.choice(finite, 20), np.inf), 2.0**200, -(2.0**200), 2.0**-200]
    unheld += [] if format.nan_code is not None else [np.nan]
    unheld += [] if format.has_infinity else [np.inf, -np.inf]
    for number in unheld:
        with pytest.raises(InputError, match="cannot hold"):
            in_format([number], format)


MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


@pytest.mark.parametrize(
    ("a", "where"),
    [([MASKED], r"a\[0\]"), (([np.ones(2), MASKED],), r"a\[0\]\[1\]"), (list(MASKED), r"a\[1\]")],
)
def test_a_mask_is_refused_at_any_depth(a, where):
    with pytest.raises(InputError, match=f"{where} is a masked array"):
        stdmm.matmul(a, np.ones(2))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float8_e4m3fn", "float8_e5m2fnuz"])
def test_pytorch_tensors_and_parameters_are_read(dtype):
    torch = pytest.importorskip("torch")
    values = [[1.5, -2.0], [0.5, 4.0]]
    x = torch.tensor(values).to(getattr(torch, dtype))
    for given in (x, torch.nn.Parameter(x), list(x)):
        assert stdmm.matmul(given, x.T, alpha=x[1, 0]).tolist() == [
            [3.125, -3.625],
            [-3.625, 8.125],
        ]
        assert stdmm.quantize(given, "mxfp8-e4m3").dequantize().tolist() == values
        assert stdmm.convert(given, "binary16").tolist() == values
    with pytest.raises(InputError, match="dense"):
        stdmm.convert(torch.ones(2).to_sparse(), "binary16")
