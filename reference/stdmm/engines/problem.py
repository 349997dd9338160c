"""Checked requests, as an engine takes them."""

from dataclasses import dataclass
from math import prod

from stdmm.arrays.codes import Encoded, Factor
from stdmm.core.formats import Format
from stdmm.core.operation import Attributes
from stdmm.core.rows import REDUCTIONS
from stdmm.core.values import Value, is_zero
from stdmm.devices import Instruction

LONGEST_ROW = 1 << 28
"""The fast engines need a row's length times any value to be exact in binary64."""


@dataclass(frozen=True)
class Problem:
    """One product. The factors' batch axes broadcast; `c`, `alpha` and `bias` have `shape`."""

    a: Factor
    b: Factor
    shape: tuple[int, ...]
    """(..., M, N)"""
    attributes: Attributes
    c: Encoded | None
    alpha: Encoded | None
    beta: Value
    bias: Encoded | None
    instruction: Instruction | None = None
    """A device's instruction, or None for the profiles. `c` is in its accumulator's format."""
    was_left_open: bool = False
    """Whether one pass has already failed to decide it, and so need not be tried again."""

    @property
    def length(self) -> int:
        """K."""
        return int(self.a.codes.shape[-1])

    @property
    def matrices(self) -> int:
        """The number of products in the batch."""
        return prod(self.shape[:-2])

    @property
    def gives_device_bits(self) -> bool:
        """Whether the result is a device's accumulator as it stands, with no epilogue."""
        if self.instruction is None:
            return False
        return (
            self.attributes == Attributes(self.attributes.profile, self.instruction.format)
            and self.alpha is None
            and (self.bias is None or is_zero(self.beta))
            and self.a.tensor_scale_code is None
            and self.b.tensor_scale_code is None
        )


@dataclass(frozen=True)
class Rows:
    """A row operation. `x`, and the weight and bias of a norm, have the shape (rows, n)."""

    name: str
    x: Encoded
    out: Format
    weight: Encoded | None
    bias: Encoded | None
    eps: Value

    @property
    def shape(self) -> tuple[int, int]:
        """That of the results."""
        count, length = self.x.codes.shape
        return count, 1 if self.name in REDUCTIONS else length
