"""Reading the tensors of one product, from the options of `stdmm matmul`."""

from collections.abc import Mapping
from typing import Any

from stdmm import BlockScaled, InputError, matmul
from stdmm.arrays.codes import DTYPES
from stdmm.arrays.factors import read_factors
from stdmm.arrays.reading import read, resolve_format
from stdmm_conformance.files.tensors import is_text, read_tensor
from stdmm_conformance.files.tensors.limits import checked_shape

Options = Mapping[str, Any]


def _read(typed: Options, name: str) -> Any:
    return read_tensor(typed[name], typed[f"{name}_format"], f"--{name}-format")


def _operand(typed: Options, name: str) -> Any:
    if typed[f"{name}_format"] is None and is_text(typed[name]):
        raise InputError(
            f"{name} is text, which is rounded only into a named format: add "
            f"--{name}-format, such as --{name}-format bfloat16"
        )
    operand = _read(typed, name)
    transposed = typed[f"transpose_{name}"] and len(operand.shape) > 1
    return operand.mT if transposed else operand


def _values(typed: Options, name: str) -> Any:
    """c, alpha, beta or the bias, for which `stdmm.matmul` takes no format's name."""
    format = typed[f"{name}_format"]
    if typed[name] is None:
        if format is not None:
            raise InputError(f"--{name}-format has no --{name}: add that, or leave this out")
        return None
    tensor = _read(typed, name)
    if isinstance(tensor, BlockScaled):
        raise InputError(f"{name} is block-scaled, as only A and B may be: give a plain tensor")
    if format is None or (named := resolve_format(format, name)) in DTYPES:
        return tensor
    return read(tensor, name, named).binary64()


def read_product(typed: Options) -> dict[str, Any]:
    """Read every tensor, and return the keyword arguments of `stdmm.matmul`."""
    plain = ("arithmetic", "out_format", "rounding", "saturate", "split", "accumulator")
    return (
        {name: _operand(typed, name) for name in ("a", "b")}
        | {name: _values(typed, name) for name in ("c", "alpha", "beta", "bias")}
        | {name: typed[name] for name in (*plain, "a_format", "b_format", "engine")}
    )


def checked_matmul(arguments: dict[str, Any]) -> Any:
    """`stdmm.matmul`, unless two small files would give a result beyond the size limit."""
    factors = read_factors(*(arguments[name] for name in ("a", "b", "a_format", "b_format")))
    checked_shape(factors.shape, "the result")
    return matmul(**arguments)
