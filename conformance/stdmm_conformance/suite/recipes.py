"""Large operands, described by a seed or a pattern."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array
from stdmm.arrays.reading import from_codes
from stdmm.core.formats import Format
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.operations.splitmix import words
from stdmm_conformance.suite.hexadecimal import digits, from_words, to_words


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


def _from_pattern(recipe: Mapping[str, Any], count: int) -> Array:
    codes = np.resize(from_words(recipe["repeat"], "repeat"), count)
    for index, word in recipe["except"].items():
        if int(index) >= count:
            raise InputError(f"a pattern names entry {index}, but the tensor has only {count}")
        codes[int(index)] = int(word, 16)
    return codes


def expand(recipe: Mapping[str, Any], format: Format, shape: tuple[int, int]) -> Tensor:
    """The tensor that a recipe describes."""
    count = shape[0] * shape[1]
    codes = _from_seed(recipe, format, count) if "seed" in recipe else _from_pattern(recipe, count)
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
