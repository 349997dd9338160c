"""Moving values between formats without rounding, against the naive decoder."""

import naive
import numpy as np
import pytest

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
