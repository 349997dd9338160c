"""The recordings that come with Khattak and Mikaitis's MATLAB-tensor-core, read as captures.

A folder has a file each for a, b and c, and one for d in each accumulator. Line n of each belongs
to record n. What the files do not say follows that project's Validate_TC_models.m.
"""

import re
from pathlib import Path

from stdmm.core.encoding import decode
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY16, BINARY32, Format, format_named
from stdmm.core.operands import Operand
from stdmm.core.rounding import convert
from stdmm_conformance.hardware.captures import Capture, Record, code_of, lines_of

_FORMATS = {"fp32": "binary32", "fp16": "binary16", "bf16": "bfloat16"}
_NAME = re.compile(r"([abcd])_(\w+)_(fp32|fp16|bf16|tf32|E4M3|E5M2)\.txt")
_HOPPER = ("H100", "H200")


def is_recording(path: Path) -> bool:
    """Whether it is one of these files. A capture of the same name has a header."""
    if not _NAME.fullmatch(path.name) or not path.is_file():
        return False
    try:
        return not any(line.startswith("#") for _, line in lines_of(path))
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _fields(path: Path) -> tuple[str, Format]:
    """The device and the format that a file is named after."""
    device, _, format = path.stem[2:].rpartition("_")
    return device, format_named(_FORMATS.get(format, format))


def _beside(path: Path, letter: str) -> list[Path]:
    pattern = f"{letter}_{_fields(path)[0]}_*.txt"
    found = sorted(x for x in path.parent.glob(pattern) if _NAME.fullmatch(x.name))
    if not found or (len(found) > 1 and letter != "d"):
        raise InputError(
            f"cannot read {path}: beside it are {len(found)} files named {pattern}, and it needs "
            "one. Keep each folder of recordings as it was published"
        )
    return found


def results_of(path: Path) -> list[Path]:
    """The files of d that this file stands for: itself, or all that it holds inputs for."""
    return [path] if path.name.startswith("d") else _beside(path, "d")


def _rows(path: Path, format: Format, are_bits: bool) -> list[tuple[int, list[int]]]:
    """Each line's number and codes. c and d are one word, in binary; a and b are hexadecimal."""
    rows: list[tuple[int, list[int]]] = []
    try:
        for number, line in lines_of(path):
            try:
                if are_bits and not re.fullmatch("[01]{32}", line):
                    raise InputError(f"{line!r:.40} is not a word: give 32 binary digits")
                words = [f"{int(line, 2):08x}"] if are_bits else re.split(r"[\s,;]+", line)
                if rows and len(words) != len(rows[0][1]):
                    raise InputError(f"it has {len(words)} words, unlike the rest: copy it again")
                rows.append((number, [code_of(word, format) for word in words]))
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    return rows


def read_recording(path: Path) -> Capture:
    """The records of one file of d, with the inputs from the files beside it."""
    (a_path,), (b_path,), (c_path,) = (_beside(path, letter) for letter in "abc")
    (device, accumulator), (_, a_format), (_, b_format) = map(_fields, (path, a_path, b_path))
    a, b = _rows(a_path, a_format, False), _rows(b_path, b_format, False)
    c, d = _rows(c_path, BINARY32, True), _rows(path, accumulator, True)
    if not 0 < len(a) == len(b) == len(c) == len(d) or len(a[0][1]) != len(b[0][1]):
        raise InputError(
            f"cannot read {path}: a, b, c and d have {len(a):,}, {len(b):,}, {len(c):,} and "
            f"{len(d):,} lines. Each needs one for every record, and a and b need the same K: copy "
            "them again"
        )
    # Only Hopper's 8-bit products into binary32 went through wgmma, which was given no c.
    is_wgmma = a_format.bits == 8 and device in _HOPPER and accumulator == BINARY32
    is_widened = a_format.bits == 8 and device in (*_HOPPER, "B200") and not is_wgmma
    records = []
    for (_, x), (_, y), (_, (addend,)), (line, (result,)) in zip(a, b, c, d, strict=True):
        if accumulator == BINARY16:
            addend = convert(decode(addend, BINARY32), BINARY16, "rne", False)
        inputs = Operand(a_format, x), Operand(b_format, y), 0 if is_wgmma else addend
        records.append(Record("wgmma" if is_wgmma else "mma", *inputs, result, line))
    return Capture(device, device + "-mma" * is_widened, accumulator, records)
