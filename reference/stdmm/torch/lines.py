"""The rows of A or the columns of B, on a device."""

from dataclasses import dataclass, replace
from math import nan

import torch
from torch import Tensor

from stdmm.core.formats import Format
from stdmm.core.scaling import ScaledFormat
from stdmm.torch.bits import decode


@dataclass(frozen=True)
class Lines:
    """`codes` is (batch, lines, K), and `scale_codes` (batch, lines, blocks)."""

    codes: Tensor
    format: Format
    scaled: ScaledFormat | None
    scale_codes: Tensor | None

    def __getitem__(self, index: tuple[slice, slice]) -> "Lines":
        scale_codes = None if self.scale_codes is None else self.scale_codes[index]
        return replace(self, codes=self.codes[index], scale_codes=scale_codes)

    def elements(self) -> Tensor:
        """The unscaled values."""
        return decode(self.codes, self.format)

    def scales(self) -> Tensor:
        """Each element's scale. An infinite one acts as a NaN."""
        if self.scaled is None or self.scale_codes is None:
            return torch.ones_like(self.codes, dtype=torch.float64)
        scales = decode(self.scale_codes, self.scaled.scale)
        blocks = torch.arange(self.codes.shape[-1], device=scales.device) // self.scaled.block
        return scales.masked_fill(scales.isinf(), nan)[..., blocks]

    def values(self) -> Tensor:
        """Elements times scales: 32 bits at most, so exact."""
        return self.elements() if self.scaled is None else self.elements() * self.scales()
