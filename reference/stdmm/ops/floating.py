"""The inputs and the result format of a function or a row operation."""

from collections.abc import Sequence
from typing import Any

from stdmm.arrays.codes import Encoded
from stdmm.arrays.reading import exactly, read, resolve_format
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY32, Format
from stdmm.core.functions import INPUTS, RESULTS


def _names(formats: Sequence[Format]) -> str:
    return ", ".join(format.name for format in formats)


def _is_plain(x: Any) -> bool:
    return all(map(_is_plain, x)) if isinstance(x, list | tuple) else type(x) in (int, float)


def read_input(x: Any, name: str, format: Any) -> tuple[Encoded, Format | None]:
    """The codes of an input, and its format unless it is only plain Python numbers."""
    argument = f"{name}_format"
    named = None if format is None else resolve_format(format, argument)
    if named is not None and named not in INPUTS:
        raise InputError(f"{argument} is {named.name}: choose from {_names(INPUTS)}")
    given = read(x, name, named, argument)
    if named is None and _is_plain(x):
        return exactly(given, BINARY32, name, "round it first, with numpy.float32"), None
    if given.format not in INPUTS:
        raise InputError(
            f"{name} is {getattr(x, 'dtype', given.format.name)}, and not a floating format of at "
            f"most 32 bits: round it first, with stdmm.convert({name}, 'binary32'), or name the "
            f"format that it holds with {argument}="
        )
    return given, given.format


def result_format(out_format: Any, formats: Sequence[Format | None]) -> Format:
    """The format named, or else the result format that the inputs share, or else binary32."""
    if out_format is None:
        distinct = {format for format in formats if format is not None}
        return next((format for format in RESULTS if {format} == distinct), BINARY32)
    named = resolve_format(out_format, "out_format")
    if named not in RESULTS:
        raise InputError(f"out_format is {named.name}: choose from {_names(RESULTS)}")
    return named
