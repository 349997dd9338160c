"""Numbers as text: rounded once from their exact value, and written so that they read back."""

import re

from stdmm import InputError
from stdmm.arrays.codes import to_float
from stdmm.core.encoding import decode, encode, is_representable, largest
from stdmm.core.formats import BINARY64, E8M0, INT32, INTEGERS, Format
from stdmm.core.rounding import round_unbounded
from stdmm.core.values import (
    FINITE,
    NAN,
    NOT_A_NUMBER,
    Value,
    divide,
    finite,
    floor_log2,
    infinity,
    multiply,
)
from stdmm_conformance.files.tensors.limits import MAX_NUMBER_LENGTH

_DIGITS = r"(?=\.?[0-9])(?P<whole>[0-9]*)(?:\.(?P<part>[0-9]*))?"
_DECIMAL = re.compile(rf"{_DIGITS}(?:[ed](?P<tens>[+-]?[0-9]+))?")
_POWER = re.compile(rf"(?:{_DIGITS}[*·])?2\^(?P<twos>[+-]?[0-9]+)")
_HEX_FLOAT = re.compile(
    r"0x(?=\.?[0-9a-f])(?P<whole>[0-9a-f]*)(?:\.(?P<part>[0-9a-f]*))?p(?P<twos>[+-]?[0-9]+)"
)
_ENCODING = re.compile(r"0x[0-9a-f]+")

# A number of allowed length whose exponent is this large lies outside every format's range, so
# clamping the exponent here changes no result.
_FAR_TENS = MAX_NUMBER_LENGTH + 400
_FAR_TWOS = 4 * _FAR_TENS
_QUOTIENT_BITS = 64

_NEVER_ROUNDED = (*INTEGERS, INT32, E8M0)


def _exponent(text: str | None, limit: int) -> int:
    return max(-limit, min(int(text or 0), limit))


def _magnitude(text: str) -> Value | None:
    if match := _HEX_FLOAT.fullmatch(text):
        part = match["part"] or ""
        twos = _exponent(match["twos"], _FAR_TWOS)
        return finite(int(match["whole"] + part, 16), twos - 4 * len(part))
    match = _DECIMAL.fullmatch(text) or _POWER.fullmatch(text)
    if match is None:
        return None
    found = match.groupdict("")
    digits = int(found["whole"] + found["part"] or 1)
    tens = _exponent(found.get("tens"), _FAR_TENS) - len(found["part"])
    x = finite(digits, _exponent(found.get("twos"), _FAR_TWOS))
    if tens >= 0:
        return multiply(x, finite(10**tens, 0))
    return divide(x, finite(10**-tens, 0), _QUOTIENT_BITS)


def parse(text: str) -> Value | None:
    """The number, exactly or as a stand-in that rounds as it does. None if it is no number."""
    if len(text) > MAX_NUMBER_LENGTH:
        raise InputError(f"a number may have {MAX_NUMBER_LENGTH} characters: shorten it")
    text = text.lower().replace("−", "-")
    negative = text.startswith("-")
    text = text[1:] if text.startswith(("+", "-")) else text
    if text == "nan":
        return NAN
    if text in ("inf", "infinity", "∞"):
        return infinity(negative)
    magnitude = _magnitude(text)
    return None if magnitude is None else magnitude._replace(negative=negative)


def is_encoding(text: str) -> bool:
    """Whether this is plain hex, which gives bits and not a value."""
    return _ENCODING.fullmatch(text.lower()) is not None


def is_number(text: str) -> bool:
    """Whether this is a number in any of the accepted forms."""
    return is_encoding(text) or parse(text) is not None


def code_of(text: str, format: Format) -> int:
    """The number's code, rounded to nearest, ties to even. Out of range is an error."""
    if is_encoding(text):
        code, allowed = int(text, 16), (1 << format.bits) - (1 << format.padding)
        if code & ~allowed:
            raise InputError(
                f"it is no encoding of {format.name}: only the bits {allowed:#x} may be set"
            )
        return code
    x = parse(text)
    if x is None:
        raise InputError("it is no number: write one like -1.5e-3, 1.5*2^17, 0x1.8p3, inf or nan")
    if x.kind == FINITE and format not in _NEVER_ROUNDED:
        x = round_unbounded(x, format, "rne")
    if not is_representable(x, format):
        raise InputError(
            f"{format.name} cannot hold it (its largest value is {to_float(largest(format)):g}): "
            "change the number, or name another format"
        )
    return encode(x, format)


def rounding_note(text: str, code: int, format: Format) -> str | None:
    """What became of the number, unless it is the code's value to all of binary64's precision."""
    x, held = parse(text), to_float(decode(code, format))
    if x is None or x.kind != FINITE or to_float(round_unbounded(x, BINARY64, "rne")) == held:
        return None
    return f"{text:.40} was rounded to {text_of(code, format)} in {format.name} on reading"


def hex_code(code: int, format: Format) -> str:
    """The encoding, with a digit for every four bits."""
    return f"0x{code:0{-(-format.bits // 4)}x}"


def text_of(code: int, format: Format) -> str:
    """Text that reads back to this code, and to the same value in binary64."""
    x = decode(code, format)
    if code == format.nan_code:
        return "nan"
    if x.kind == NOT_A_NUMBER:
        return hex_code(code, format)
    if format == E8M0:
        return f"2^{floor_log2(x)}"
    return str(int(to_float(x))) if format in (*INTEGERS, INT32) else repr(to_float(x))
