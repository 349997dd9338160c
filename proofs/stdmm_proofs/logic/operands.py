"""The core's operands and lists, of any length, and the rows of values that they stand for."""

from typing import Annotated, Any, NamedTuple

from stdmm_proofs.clauses import product, quantization
from stdmm_proofs.clauses.formats import BINARY32, E8M0, decode, is_code
from stdmm_proofs.clauses.rounding import fits
from stdmm_proofs.clauses.values import ONE, ROWS, moved
from stdmm_proofs.logic.objects import (
    FORMAT,
    ROUNDING,
    CoreDestinations,
    Optional,
    a_value,
    require,
)
from stdmm_proofs.logic.patterns import Listing, Such, assumed, matches
from stdmm_proofs.logic.rules import core
from stdmm_proofs.symbolic.definitions import Kind
from stdmm_proofs.symbolic.paths import all_of, fault, no, select
from stdmm_proofs.symbolic.sequences import Items
from stdmm_proofs.symbolic.unbounded import INTEGERS, quotient


class Codes(Listing):
    """Codes of the format, whose values are those of `row` from index 0."""

    def __init__(self, row: Any, format: Any, length: Any) -> None:
        def item(k: Any) -> Such:
            return Such(INTEGERS, lambda x: is_code(x, format) & (decode(x, format) == row[k]))

        super().__init__(length, item)
        self.row, self.format = row, format

    def sliced(self, start: Any, length: Any) -> "Codes":
        is_prefix = isinstance(start, int) and start == 0
        return Codes(self.row if is_prefix else moved(self.row, start), self.format, length)


class Stored(NamedTuple):
    """The fields of an `Operand`."""

    format: Any
    codes: Any
    scaled: Any
    scale_codes: Any
    tensor_scale_code: Any

    @property
    def length(self) -> Any:
        return self.codes.length

    @property
    def side(self) -> product.Operand:
        """The operand of the clauses that it stands for."""
        (_, scale, block), g = self.scaled.item, self.tensor_scale_code
        layout = no(self.scaled.absent), scale, block, self.scale_codes.pattern.row
        tensor_scale = select(g.absent, ONE, decode(g.item, BINARY32))
        return product.Operand(self.format, self.codes.pattern.row, *layout, tensor_scale)


class CoreOperands(Kind):
    _SCALED = Optional(CoreDestinations(), lambda: quantization.Scaled(E8M0, E8M0, 32))
    _CODE = Optional(INTEGERS, int)

    def draw(self, name: str, *indices: Any) -> Stored:
        def codes(part: str, format: Any) -> Items:
            row, length = ROWS.draw(f"{name}.{part}"), INTEGERS.draw(f"{name}.{part}.count")
            return assumed(Codes(row, format, length), f"{name}.{part}.codes", True)

        format, to = FORMAT.draw(f"{name}.format"), self._SCALED.draw(f"{name}.scaled")
        g = self._CODE.draw(f"{name}.tensor_scale_code")
        return Stored(format, codes("elements", format), to, codes("scales", to.item.scale), g)

    def admit(self, x: Any) -> Stored:
        if not all(isinstance(part.pattern, Codes) for part in (x.codes, x.scale_codes)):
            raise TypeError("the operand's codes are not known to be codes")
        return x

    def holds(self, x: Stored) -> Any:
        (_, scale, block), g = x.scaled.item, x.tensor_scale_code
        has_scales = x.scale_codes.guard & (x.scale_codes.pattern.format == scale)
        has_scales &= x.scale_codes.length == -quotient(-x.length, block)
        return all_of(
            [
                product.Operands().holds(x.side),
                x.codes.guard & (x.codes.pattern.format == x.format) & (x.length >= 0),
                x.scaled.absent | has_scales,
                g.absent | is_code(g.item, BINARY32),
            ]
        )

    def to_core(self, x: Stored) -> Any:
        x = x._replace(format=FORMAT.to_core(x.format), scaled=self._SCALED.to_core(x.scaled))
        return core().operands.Operand(**x._asdict())

    def from_core(self, x: Any) -> Stored:
        scale_codes = require(x, "operands", "Operand").scale_codes
        if isinstance(scale_codes, tuple) and not scale_codes:
            scale_codes = assumed(Codes(product.no_scales(), E8M0, 0), "none", True)
        to, g = self._SCALED.from_core(x.scaled), self._CODE.from_core(x.tensor_scale_code)
        return Stored(FORMAT.from_core(x.format), x.codes, to, scale_codes, g)


class Decoded(Listing):
    """`Value`s of the format, which stand for those of `row` from index `start`."""

    def __init__(self, row: Any, format: Any, start: Any, length: Any) -> None:
        super().__init__(
            length, lambda k: a_value(row[start + k], lambda _: fits(row[start + k], format))
        )
        self.row, self.format, self.start, self.stop = row, format, start, start + length


class ValueLists(Kind):
    def draw(self, name: str, *indices: Any) -> Items:
        start, length = INTEGERS.draw(f"{name}.start"), INTEGERS.draw(f"{name}.length")
        pattern = Decoded(ROWS.draw(name), FORMAT.draw(f"{name}.format"), start, length)
        return assumed(pattern, f"{name}.items", True)

    def admit(self, x: Any) -> Items:
        if not (isinstance(x, Items) and isinstance(x.pattern, Decoded)):
            raise TypeError(f"{x!r} is not known to be a list of values")
        return x

    def holds(self, x: Items) -> Any:
        return x.guard & (x.length >= 0) & FORMAT.holds(x.pattern.format)


class RoundingLists(Kind):
    def draw(self, name: str, *indices: Any) -> Items:
        pattern = Listing(INTEGERS.draw(f"{name}.length"), lambda _: Such(ROUNDING, lambda _: True))
        return assumed(pattern, name, True)

    def holds(self, x: Items) -> Any:
        return x.guard

    def to_core(self, x: Items) -> Items:
        return Items(x.length, lambda k: ROUNDING.to_core(x.at(k)))

    def from_core(self, x: Any) -> Items:
        items = Items(Items.of(x).length, lambda k: ROUNDING.from_core(x.at(k)))
        fault(no(matches(Listing(items.length, lambda _: Such(ROUNDING, lambda _: True)), items)))
        return items


OPERAND = CoreOperands()
Operand = Annotated[Any, OPERAND]
ValueList = Annotated[Any, ValueLists()]
RoundingList = Annotated[Any, RoundingLists()]
