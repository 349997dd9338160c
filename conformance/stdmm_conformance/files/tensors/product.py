"""Reading the tensors of one product, from the options of `stdmm matmul`."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from stdmm import BlockScaled, InputError, matmul
from stdmm.arrays.checkpoint import layer_of
from stdmm.arrays.codes import DTYPES
from stdmm.arrays.factors import read_factors
from stdmm.arrays.reading import read, resolve_format
from stdmm.arrays.size_limits import checked_shape
from stdmm.arrays.tiles import scale_names, tiled
from stdmm.core.scaling import SCALED_FORMATS, scaled_format_named
from stdmm_conformance.files.tensors import is_text, neighbours, read_tensor, text_files
from stdmm_conformance.files.tensors.hints import Hints, hints_for
from stdmm_conformance.files.terminal import tell

Options = Mapping[str, Any]

_TENSORS = ("a", "b", "c", "alpha", "beta", "bias", "a_scales", "b_scales")


def _hints(typed: Options, source: str) -> Hints:
    return replace(typed["hints"].get(source, Hints()), on_rounding=typed["on_rounding"])


def _read(typed: Options, name: str, format: Any) -> Any:
    return read_tensor(typed[name], format, f"--{name}-format", _hints(typed, typed[name]))


def warn_of_scales(source: str, applied: list[str | None], flag: str | None = None) -> None:
    """Warn if this tensor's file has scales for it, other than those applied. `flag` takes them."""
    if (found := neighbours(source)) is None or found[1] not in found[2]:
        return
    path, own, names = found
    given = [x[1] for other in applied if (x := neighbours(other or ""))]
    for unused in scale_names(own, names):
        if unused not in given:
            fixes = []
            if path.suffix.lower() == ".safetensors" and (layer := layer_of(own)) != own:
                fixes.append(f"name the layer, {shlex.quote(f'{path}:{layer}')}")
            if flag and unused.endswith("global_scale"):
                fixes.append("if it divides, pass its reciprocal as --alpha")
            elif flag:
                own_flag = "--alpha" if unused.endswith("_2") else flag
                fixes.append(f"pass {own_flag} {shlex.quote(f'{path}:{unused}')}")
            fix = ", or ".join(fixes) or "apply it first"
            tell(path, f"{unused!r} seems to scale {own!r}, and is not applied: {fix}", True)


def _scaled(typed: Options, name: str) -> BlockScaled:
    """The operand with its scales. Its format may be that of the elements, or of the whole."""
    format, option, source = typed[f"{name}_format"], f"--{name}-format", typed[f"{name}_scales"]
    named = None
    if format is not None and (format.strip().lower() in SCALED_FORMATS or format.count("-") > 1):
        named = scaled_format_named(format)
    element = named.element if named else format and resolve_format(format, option)
    elements = _read(typed, name, element and element.name)
    # Text carries no format of its own.
    scale = named.scale.name if named else "binary32" if is_text(source) else None
    scales = read_tensor(source, scale, option, _hints(typed, source))
    if isinstance(elements, BlockScaled) or isinstance(scales, BlockScaled) or not elements.ndim:
        raise InputError(f"--{name}-scales needs plain elements and scales: leave it out")
    axis = -1 if (name == "a") != typed[f"transpose_{name}"] else -2
    try:
        held = read(elements, name, element)
        codes, scaled, tile = tiled(held.format, held.codes.shape, scales, axis, named)
        axis %= held.codes.ndim
        operand = BlockScaled(held.codes, codes, scaled.name, axis=axis)
    except InputError as error:
        raise InputError(f"--{name}-scales: {error}") from None
    covered = " by ".join(map(str, tile))
    tell(source, f"each scale multiplies {covered} elements of {name}, as {operand.format}")
    return operand


def _operand(typed: Options, name: str) -> Any:
    if typed[f"{name}_format"] is None and is_text(typed[name]):
        raise InputError(
            f"{name} is text, which is rounded only into a named format: add "
            f"--{name}-format, such as --{name}-format bfloat16"
        )
    if typed[f"{name}_scales"] is None:
        operand = _read(typed, name, typed[f"{name}_format"])
    else:
        operand = _scaled(typed, name)
    warn_of_scales(typed[name], [typed[f"{name}_scales"], typed["alpha"]], f"--{name}-scales")
    transposed = typed[f"transpose_{name}"] and len(operand.shape) > 1
    return operand.mT if transposed else operand


def _values(typed: Options, name: str) -> Any:
    """c, alpha, beta or the bias, for which `stdmm.matmul` takes no format's name."""
    format = typed[f"{name}_format"]
    if typed[name] is None:
        if format is not None:
            raise InputError(f"--{name}-format has no --{name}: add that, or leave this out")
        return None
    tensor = _read(typed, name, format)
    if isinstance(tensor, BlockScaled):
        raise InputError(f"{name} is block-scaled, as only A and B may be: give a plain tensor")
    if format is None or (named := resolve_format(format, name)) in DTYPES:
        return tensor
    return read(tensor, name, named).binary64()


def read_product(typed: Options, on_rounding: Callable[[str, str], None] = tell) -> dict[str, Any]:
    """Read every tensor, and return the keyword arguments of `stdmm.matmul`."""
    plain = ("arithmetic", "out_format", "rounding", "saturate", "split", "accumulator")
    hints = hints_for(text_files(typed[x] for x in _TENSORS), typed)
    typed = {**typed, "hints": hints, "on_rounding": on_rounding}
    return (
        {name: _operand(typed, name) for name in ("a", "b")}
        | {name: _values(typed, name) for name in ("c", "alpha", "beta", "bias")}
        | {name: typed[name] for name in (*plain, "engine")}
        | {f"{x}_format": None if typed[f"{x}_scales"] else typed[f"{x}_format"] for x in "ab"}
    )


def checked_matmul(arguments: dict[str, Any]) -> Any:
    """`stdmm.matmul`, unless two small files would give a result beyond the size limit."""
    factors = read_factors(*(arguments[name] for name in ("a", "b", "a_format", "b_format")))
    checked_shape(factors.shape, "the result")
    return matmul(**arguments)
