"""`stdmm.convert`."""

from typing import Any

import numpy as np

from stdmm.arrays import arguments
from stdmm.arrays.codes import Array, Encoded
from stdmm.arrays.reading import first_offender, read, resolve_format
from stdmm.core.errors import InputError
from stdmm.core.formats import E8M0
from stdmm.engines import dispatch


def convert(
    x: Any,
    format: Any,
    *,
    rounding: str = "rne",
    saturate: bool = False,
    x_format: Any = None,
    random_bits: Any = None,
    random_width: int | None = None,
    engine: str = "auto",
) -> Array:
    """Round each value of `x` once into `format`.

    The result has the format's dtype. Of those without one, tf32 comes as float32, ue4m3 as
    float8_e4m3fn, the MXINT8 element as int8 (in units of 2^-6), and P3109's as uint8 encodings.

    Args:
        rounding: "rne", "rna", "rtz", "rup", "rdn", "rto" or "stochastic".
        saturate: overflow and infinities give the largest finite value of their sign.
        x_format: the format of `x`, where its dtype does not say; as `a_format` in `matmul`.
        random_bits: for "stochastic", an integer for each value. It broadcasts to `x`.
        random_width: how many bits those integers have, from 1 to 64. The default is the width
            of their unsigned dtype.
        engine: "auto" or "reference". Both give the same bits.

    Raises:
        InputError: the request is not valid, or a NaN goes into a format that has none.
    """
    destination = resolve_format(format, "format")
    if destination == E8M0:
        raise InputError("e8m0 is not a destination: stdmm.quantize chooses block scales")
    named = None if x_format is None else resolve_format(x_format, "x_format")
    source = read(x, "x", named, "x_format")
    plan = arguments.rounding_plan(rounding, random_bits, random_width, source.codes.shape)
    saturate = arguments.flag(saturate, "saturate")
    engine = arguments.choice(engine, dispatch.ENGINES, "engine")
    if destination.nan_code is None and (nans := np.isnan(source.binary64())).any():
        raise InputError(
            f"{first_offender(nans, 'x')[1]} is NaN, and {destination.name} has no NaN: "
            "remove it, or convert to a format that has one"
        )
    codes = dispatch.convert(source, destination, plan, saturate, engine)
    return Encoded(codes, destination).typed()
