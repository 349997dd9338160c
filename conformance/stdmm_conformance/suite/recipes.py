"""Large operands, described by a seed, a pattern, a tiling or a ramp."""

import base64
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, code_dtype
from stdmm.arrays.reading import from_codes
from stdmm.core.formats import Format
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.operations.splitmix import words
from stdmm_conformance.suite.hexadecimal import digits, from_words, to_words

BASE64 = "base64:"
_INDEX_BYTES = 3


def _from_seed(recipe: Mapping[str, Any], format: Format, count: int) -> Array:
    low, high = (int(recipe[end], 16) >> format.padding for end in ("low", "high"))
    if not low <= high < low + (1 << 63):
        raise InputError("a seeded tensor needs low <= high, and less than 2^63 between them")
    drawn = words(int(recipe["seed"], 16), count)
    offsets = (drawn >> np.uint64(1)) % np.uint64(high - low + 1)
    codes = (np.uint64(low) + offsets) << np.uint64(format.padding)
    if recipe["signs"]:
        # A zero stays positive where its negative would be the NaN.
        negative = (drawn & np.uint64(1) == 1) & ((codes != 0) | format.has_negative_zero)
        codes[negative] |= np.uint64(format.sign_mask)
    return codes


def to_base64(codes: Array, indices: Array | None = None) -> str:
    """Codes in about half the bytes of their hex words. An exception's index comes before it."""
    data = codes.astype(f">u{codes.itemsize}").reshape(-1, 1).view(np.uint8)
    if indices is not None:
        places = indices.astype(">u4").reshape(-1, 1).view(np.uint8)[:, -_INDEX_BYTES:]
        data = np.hstack([places, data])
    return BASE64 + base64.b64encode(data.tobytes()).decode()


def _from_base64(text: str, *sizes: int) -> list[Array]:
    """Records of numbers with so many bytes each, as an array for each number."""
    try:
        data = base64.b64decode(text.removeprefix(BASE64), validate=True)
        records = np.frombuffer(data, np.uint8).reshape(-1, sum(sizes))
    except ValueError:
        raise InputError(f"a recipe needs padded base64, in {sum(sizes)} bytes an entry") from None
    words = np.zeros((len(sizes), len(records), 8), np.uint8)
    for word, size, end in zip(words, sizes, accumulate(sizes), strict=True):
        word[:, -size:] = records[:, end - size : end]
    return list(words.view(">u8")[..., 0].astype(np.uint64))


def _with_exceptions(codes: Array, recipe: Mapping[str, Any], format: Format) -> Array:
    if isinstance(given := recipe.get("except", {}), str):
        indices, others = _from_base64(given, _INDEX_BYTES, code_dtype(format).itemsize)
        exceptions = dict(zip(indices.tolist(), others.tolist(), strict=True))
    else:
        exceptions = {int(index): int(word, 16) for index, word in given.items()}
    for index, code in exceptions.items():
        if index >= codes.size:
            raise InputError(f"a recipe names entry {index}, but there are only {codes.size}")
        codes.flat[index] = code
    return codes


def repeated(codes: Array, shape: tuple[int, int]) -> Array:
    """The matrix again and again, down and across, as far as it fills this shape."""
    if codes.shape == shape:
        return codes.copy()
    rows, columns = (np.arange(size) % own for size, own in zip(shape, codes.shape, strict=True))
    return codes.take(rows, axis=0).take(columns, axis=1)


def _motif(text: str, format: Format) -> Array:
    if text.startswith(BASE64):
        return _from_base64(text, code_dtype(format).itemsize)[0]
    return from_words(text, "motif")


def _from_tiling(recipe: Mapping[str, Any], format: Format, shape: tuple[int, int]) -> Array:
    motif, width = _motif(recipe["motif"], format), int(recipe["width"])
    rows, columns = map(int, recipe.get("tile", (motif.size // width, width)))
    if motif.size % width or rows > shape[0] or columns > shape[1]:
        raise InputError("a tiling needs whole rows in its motif, and a tile within the tensor")
    tile = repeated(motif.reshape(-1, width), (rows, columns))
    return repeated(_with_exceptions(tile, recipe, format), shape)


def _from_ramp(recipe: Mapping[str, Any], format: Format, count: int) -> Array:
    first, step = (np.uint64(int(recipe[key], 16)) for key in ("first", "step"))
    return (first + np.arange(count, dtype=np.uint64) * step) & np.uint64((1 << format.bits) - 1)


def expand(recipe: Mapping[str, Any], format: Format, shape: tuple[int, int]) -> Tensor:
    """The tensor that a recipe describes."""
    count = shape[0] * shape[1]
    if "seed" in recipe:
        codes = _from_seed(recipe, format, count)
    elif "motif" in recipe:
        codes = _from_tiling(recipe, format, shape)
    elif "step" in recipe:
        codes = _from_ramp(recipe, format, count)
    else:
        codes = _with_exceptions(
            np.resize(from_words(recipe["repeat"], "repeat"), count), recipe, format
        )
    return Tensor(from_codes(codes.reshape(shape), format, "recipe").codes, format, recipe=recipe)


def seeded(
    format: Format, shape: tuple[int, int], seed: int, low: int, high: int, signs: bool = True
) -> Tensor:
    """Codes drawn evenly from `low` to `high`, each then given a random sign bit if `signs`."""
    ends = {"low": f"{low:0{digits(format)}x}", "high": f"{high:0{digits(format)}x}"}
    return expand({"seed": f"{seed:016x}", **ends, "signs": signs}, format, shape)


def patterned(
    format: Format, shape: tuple[int, int], repeat: list[int], others: Mapping[int, int]
) -> Tensor:
    """The codes `repeat`, over and over in row-major order, but for `others` at their indices."""
    width = digits(format)
    recipe = {
        "repeat": to_words(np.array(repeat, np.uint64), width),
        "except": {str(index): f"{code:0{width}x}" for index, code in sorted(others.items())},
    }
    return expand(recipe, format, shape)


def ramp(format: Format, shape: tuple[int, int], first: int, step: int) -> Tensor:
    """Codes that rise by `step` in row-major order, and wrap round."""
    return expand({"first": f"{first:x}", "step": f"{step:x}"}, format, shape)
