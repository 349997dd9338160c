"""`stdmm.BlockScaled`."""

import os
from typing import Any

import numpy as np

from stdmm.arrays import arguments, checkpoint, scaled_file
from stdmm.arrays.codes import Array, Factor
from stdmm.arrays.packing import unpack, unpack_halves
from stdmm.arrays.reading import as_array, read
from stdmm.core.errors import InputError
from stdmm.core.formats import UE4M3
from stdmm.core.scaling import ScaledFormat


def _scale_shape(shape: tuple[int, ...], axis: int, scaled: ScaledFormat) -> tuple[int, ...]:
    return (*shape[:axis], scaled.scale_count(shape[axis]), *shape[axis + 1 :])


def _check_scale_shape(
    given: tuple[int, ...], shape: tuple[int, ...], axis: int, scaled: ScaledFormat
) -> None:
    expected = _scale_shape(shape, axis, scaled)
    if given == expected:
        return
    fitting = [other for other in range(len(shape)) if _scale_shape(shape, other, scaled) == given]
    hint = f"; these would fit axis={fitting[0]}" if fitting else ""
    raise InputError(
        f"scales have the shape {given}, but {expected} was expected: {scaled.name} elements of "
        f"shape {shape} take one scale for each {scaled.block} along axis {axis}{hint}"
    )


class BlockScaled:
    """An array whose elements share a scale in blocks along one axis. `matmul` takes it as a or b.

    `stdmm.quantize` makes one from values. To bring existing data, call the class itself.

    Args:
        elements: in the element format's dtype, or its encodings as uint8.
        scales: in the scale format's dtype, or its encodings as unsigned integers. Their shape is
            that of the elements, with one scale a block on `axis`. The last block may be short.
        format: "mxfp8-e4m3", "mxfp8-e5m2", "mxfp6-e3m2", "mxfp6-e2m3", "mxfp4", "mxint8", "nvfp4",
            or ELEMENT-SCALE-BLOCK, such as "e4m3-binary32-128".
        axis: the axis along which the blocks run. In a product it has to be the K axis.
        tensor_scale: NVFP4's binary32 factor for the whole array.
        packed: each byte of `elements` holds two 4-bit elements of `axis`, the first in the low
            nibble. For an odd length, pass the result of `stdmm.unpack` instead. With "halves",
            byte j of a block holds its elements j and j + block / 2, as in GGUF.
    """

    def __init__(
        self,
        elements: Any,
        scales: Any,
        format: str,
        *,
        axis: int = -1,
        tensor_scale: Any = None,
        packed: bool | str = False,
    ) -> None:
        self._scaled = scaled = arguments.scaled_format(format)
        elements = as_array(elements, "elements")
        self._axis = arguments.axis_index(axis, elements.ndim, "elements")
        if isinstance(packed, str) and packed.lower() == "halves":
            elements = unpack_halves(elements, scaled, self._axis)
        elif arguments.flag(packed, "packed"):
            elements = unpack(elements, scaled.element.name, axis=self._axis)
        self._elements = read(elements, "elements", scaled.element)
        self._scales = read(scales, "scales", scaled.scale)
        _check_scale_shape(self._scales.codes.shape, self.shape, self._axis, scaled)
        self._tensor_scale_code: int | None = None
        if tensor_scale is not None:
            if scaled.scale != UE4M3:
                raise InputError(f"{scaled.name} has no tensor scale: pass it to matmul as alpha")
            self._tensor_scale_code = arguments.tensor_scale_code(
                tensor_scale, "tensor_scale", positive=False
            )

    @property
    def elements(self) -> Array:
        """The unscaled elements, one an entry. MXINT8's are int8, in units of 2^-6."""
        return self._elements.typed()

    @property
    def scales(self) -> Array:
        """The block scales: float8_e8m0fnu, float8_e4m3fn (for ue4m3) or float32."""
        return self._scales.typed()

    @property
    def tensor_scale(self) -> np.float32 | None:
        """NVFP4's factor for the whole array, if there is one."""
        code = self._tensor_scale_code
        return None if code is None else np.uint32(code).view(np.float32)

    @property
    def format(self) -> str:
        """The name of the block-scaled format."""
        return self._scaled.name

    @property
    def axis(self) -> int:
        """The axis along which the blocks run, counted from the front."""
        return self._axis

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the elements."""
        return self._elements.codes.shape

    @property
    def mT(self) -> "BlockScaled":
        """The same data with the last two axes swapped, as a layer's weights need to be b."""
        last = len(self.shape) - 1
        if last == 0:
            return self
        return self._transposed((*range(last - 1), last, last - 1))

    @property
    def T(self) -> "BlockScaled":
        """The same data with the axes reversed."""
        return self._transposed(tuple(reversed(range(len(self.shape)))))

    def _transposed(self, order: tuple[int, ...]) -> "BlockScaled":
        return BlockScaled(
            self._elements.codes.transpose(order),
            self._scales.codes.transpose(order),
            self.format,
            axis=order.index(self._axis),
            tensor_scale=self.tensor_scale,
        )

    def dequantize(self) -> Array:
        """The values, exactly, as binary64. A NaN or infinite scale gives NaN."""
        scales = self._scales.binary64()
        with np.errstate(invalid="ignore"):
            if self.tensor_scale is not None:
                scales *= read(self.tensor_scale, "tensor_scale").binary64()
            scales[~np.isfinite(scales)] = np.nan
            blocks = np.arange(self.shape[self._axis]) // self._scaled.block
            values: Array = self._elements.binary64() * scales.take(blocks, axis=self._axis)
        values[np.isnan(values)] = np.nan
        return values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file, atomically. 4-bit elements are packed."""
        scaled_file.write(
            path, self._elements, self._scales, self.format, self._axis, self.tensor_scale
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str], name: str | None = None) -> "BlockScaled":
        """Read a file that `save` wrote, or with `name`, a checkpoint's quantized weight.

        Args:
            path: a safetensors file, or a checkpoint's folder.
            name: a layer, such as "model.layers.0.mlp.up_proj", or its tensor of elements.
                "NAME[3]" is one expert of a stack. The weight keeps its shape, so pass `.mT` as b.
                Only one thing is rounded: the reciprocal of compressed-tensors' global scale.
        """
        if name is None:
            return scaled_file.read(path, cls)
        return checkpoint.read_weight(path, name).built(cls)

    def __repr__(self) -> str:
        tensor = "" if self.tensor_scale is None else f", tensor_scale={self.tensor_scale}"
        return f"BlockScaled({self.format!r}, shape={self.shape}, axis={self._axis}{tensor})"

    def _factor(self) -> Factor:
        """The data as an engine takes it, with the blocks along the last axis."""
        return Factor(
            np.moveaxis(self._elements.codes, self._axis, -1),
            self._scaled.element,
            self._scaled,
            np.moveaxis(self._scales.codes, self._axis, -1),
            self._tensor_scale_code,
        )
