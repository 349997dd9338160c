"""The scales that a checkpoint stores apart from its elements."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.arrays.reading import exactly, read
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY32, E4M3, E8M0, UE4M3, Format
from stdmm.core.scaling import ScaledFormat, scaled_format_named


class Tiled(NamedTuple):
    """Scales as `BlockScaled` takes them, and the elements that each stored one covers."""

    codes: Array
    format: ScaledFormat
    tile: tuple[int, ...]


def scale_names(name: str, names: list[str]) -> list[str]:
    """Those of a file's tensors that are named as checkpoints name this one's scales."""
    stem = re.escape(re.sub(r"[._](blocks|packed)$", "", name))
    layer = re.escape(re.sub(r"q?weight$", "", name))
    pattern = rf"{stem}[._](global_)?scales?(_inv|_2)?|{layer}(scales?|scale_weight)"
    return [other for other in names if other != name and re.fullmatch(pattern, other)]


def _span(length: int, count: int, usual: Sequence[int]) -> int:
    """How many of `length` elements each of `count` scales covers. The last may cover fewer."""
    spans = [*usual, *(1 << power for power in range(length.bit_length() + 1))]
    spans += [length // count] if count and length % count == 0 else []
    for span in spans:
        if span and -(-length // span) == count:
            return span
    raise InputError(f"{count} scales do not share out {length} elements: check their shape")


def tiled(
    element: Format,
    shape: tuple[int, ...],
    scales: Array,
    axis: int,
    named: ScaledFormat | None,
    sizes: Sequence[int] = (),
) -> Tiled:
    """Spread the scales over elements of this shape, in blocks along `axis`.

    `sizes` are lengths of blocks that are stated elsewhere, and so are preferred.
    """
    axis %= len(shape)
    if scales.size == 1:
        scales = scales.reshape((1,) * len(shape))
    elif len(shape) == 2 and scales.shape == (shape[1 - axis],):
        scales = np.expand_dims(scales, axis)
    if scales.ndim != len(shape):
        raise InputError(f"they have the shape {scales.shape}, which does not tile {shape}")
    stated = named.scale if named else E8M0 if scales.dtype == np.uint8 else None
    held, count = read(scales, "scales", stated), scales.shape[axis]
    block = named.block if named else _span(shape[axis], count, sizes)
    if count == 1 and named is None:
        block = 16 if held.format == E4M3 and shape[axis] <= 16 else -(-shape[axis] // 32) * 32
    # Tiles are most often square, as the 128 by 128 ones of FP8 checkpoints are.
    tile = [_span(size, n, [block, *sizes]) for size, n in zip(shape, scales.shape, strict=True)]
    codes = held.codes
    for other in set(range(len(shape))) - {axis}:
        codes = codes.take(np.arange(shape[other]) // tile[other], other)
    usual = {(E8M0, 32): E8M0, (E4M3, 16): UE4M3}.get((held.format, block), BINARY32)
    format = named.scale if named else usual
    codes = exactly(Encoded(codes, held.format), format, "scales", "round them first").codes
    scaled = scaled_format_named(ScaledFormat(element, format, block).name)
    return Tiled(codes, scaled, tuple(map(min, tile, shape)))
