"""The parameters of one instruction. Each carries its own schema, from which the annex is made."""

from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from stdmm.core.encoding import decode
from stdmm.core.errors import InputError
from stdmm.core.formats import FORMATS, INT32, INTEGERS, NARROW, WIDE, Format
from stdmm.core.rounding import MODES
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.core.values import NOT_A_NUMBER

MAX_LENGTH = 256
OPERAND_NAMES = (*(format.name for format in (*WIDE, *NARROW)), *SCALED_FORMATS)
INTEGER_NAMES = tuple(format.name for format in INTEGERS)
EVIDENCE = ("captured", "emulated", "published", "disclosed", "inferred")
FLUSHES = ("keep", "signed-zero", "positive-zero")
LINE = {"type": "string", "maxLength": 500, "not": {"pattern": r"[\x00-\x1f\x7f-\x9f]"}}
_BITS = {"type": "integer", "minimum": 0, "maximum": 300}
_COUNT = {"type": "integer", "minimum": 1, "maximum": MAX_LENGTH}
_EXPONENT = {"type": "integer", "minimum": -2200, "maximum": 2200}
_FLAG = {"type": "boolean"}
_HEX = "[0-9a-fA-F]{4,16}"
_INTEGER_BITS = {"type": "integer", "minimum": 2, "maximum": 32}
_CLAMPS = ("clamp_bits", "group_clamp_bits")
_INTEGER_KEYS = (
    *("name", "operands", "mixed", "accumulator", "evidence"),
    *("block", "length", "order", "group", *_CLAMPS),
)


def parameter(default: Any, schema: dict[str, Any] | tuple[str, ...], meaning: str) -> Any:
    """A field with its JSON Schema, or its choices."""
    rule = {"enum": list(schema)} if isinstance(schema, tuple) else schema
    return field(default=default, metadata={**rule, "description": meaning})


@dataclass(frozen=True)
class Instruction:
    """One way to multiply and accumulate. With the defaults it is IEEE 754's fused multiply-add."""

    name: str = parameter(MISSING, LINE, "The mnemonic, or any name that is unique in the file.")
    operands: tuple[str, ...] = parameter(
        MISSING,
        {"type": "array", "items": {"enum": [*OPERAND_NAMES, *INTEGER_NAMES]}, "minItems": 1},
        "The formats that a and b may have.",
    )
    mixed: bool = parameter(False, _FLAG, "Whether a and b may differ in format.")
    accumulator: str = parameter(
        "binary32",
        ("binary32", "binary16", "bfloat16", "binary64", "int32"),
        "The format of c and of the result.",
    )
    evidence: str = parameter("disclosed", EVIDENCE, "What the description rests on.")

    block: int = parameter(1, _COUNT, "The number of products that are added before a rounding.")
    length: int | None = parameter(
        None, _COUNT, "The number of products in one instruction. If absent, `block`."
    )
    order: tuple[int, ...] | None = parameter(
        None,
        {"type": "array", "items": {"type": "integer"}, "maxItems": MAX_LENGTH},
        "The indices 0 to `length` - 1, in the order of use. If absent, ascending.",
    )
    chains: int = parameter(1, _COUNT, "The number of separate chains of blocks.")
    addend: str = parameter(
        "first", ("first", "last"), "Whether c starts the first chain, or is added to their sum."
    )
    chain_start: str = parameter("+0", ("+0", "-0"), "What starts a chain that c does not start.")
    add_rounding: str = parameter("rne", MODES, "The rounding of each addition between chains.")

    operand_subnormals: str = parameter("keep", FLUSHES, "What a subnormal a or b becomes.")
    addend_subnormals: str = parameter("keep", FLUSHES, "What a subnormal c becomes.")
    product_overflow: bool = parameter(
        False, _FLAG, "Whether a product above the accumulator's last binade is infinite."
    )
    exponent: str = parameter(
        "encoded",
        ("encoded", "value", "product", "scales"),
        "Which exponent stands for a product in alignment.",
    )
    widen: str | None = parameter(
        None,
        ("e4m3", "binary16", "bfloat16", "binary32"),
        "The format whose least normal exponent is used for a and b. If absent, their own.",
    )

    group: int | None = parameter(
        None, _COUNT, "The number of products that are added apart from c. If absent, no groups."
    )
    group_bits: int | None = parameter(
        None, _BITS, "The bits that a product keeps below its group's exponent. If absent, all."
    )
    group_cut: str = parameter("rtz", MODES, "The direction of that cut.")
    merge_bits: int | None = parameter(
        None, _BITS, "The bits that a group's sum keeps as groups merge. If absent, no merge."
    )
    merge_cut: str = parameter("rtz", MODES, "The direction of that cut.")

    alignment_bits: int | None = parameter(
        None, _BITS, "The bits that a term keeps below E. If absent, all."
    )
    cut: str = parameter("rtz", (*MODES, "ones-complement"), "The direction of that cut.")
    addend_bits: int | None = parameter(
        None, _BITS, "The bits that c keeps below E. If absent, all."
    )
    addend_cut: str = parameter("rtz", MODES, "The direction of that cut.")
    addend_offset: int = parameter(0, _EXPONENT, "What is added to c's exponent in finding E.")
    addend_reach: int | None = parameter(
        None, _BITS, "c counts as zero if its exponent is further below E. If absent, never."
    )
    exponent_floor: int | None = parameter(None, _EXPONENT, "The least E. If absent, none.")
    sum_bits: int | None = parameter(
        None, _BITS, "The bits that the sum keeps below its own exponent. If absent, all."
    )
    sum_cut: str = parameter("rtz", MODES, "The direction of that cut.")

    rounding: str = parameter("rne", MODES, "The rounding of a block's sum.")
    precision: int | None = parameter(
        None,
        {"type": "integer", "minimum": 2, "maximum": 53},
        "The significant bits of a block's result. If absent, the accumulator's.",
    )
    overflow: str = parameter(
        "infinity", ("infinity", "ieee"), "Whether overflow is infinite, or follows the direction."
    )
    underflow: str = parameter(
        "gradual",
        ("gradual", "flush-before", "flush-after", "flush-subnormal"),
        "Which small results become zero.",
    )
    zero: str = parameter(
        "ieee", ("ieee", "positive", "positive-sum"), "The sign of a zero result."
    )
    nan: str | None = parameter(
        None,
        {"type": "string", "pattern": f"^{_HEX}$"},
        "The default NaN, in hexadecimal. If absent, the canonical one.",
    )
    operand_nan: str = parameter(
        "replace",
        {"type": "string", "pattern": f"^(replace|keep|{_HEX})$"},
        "What a NaN in a or b gives: `replace`, `keep`, or a NaN in hexadecimal.",
    )
    addend_nan: str = parameter(
        "replace", ("replace", "keep", "keep-unless-invalid"), "What a NaN in c gives."
    )

    sticky: bool = parameter(
        False, _FLAG, "Whether bits that were cut in alignment set a sticky bit for the rounding."
    )
    exponent_bits: int | None = parameter(
        None,
        {"type": "integer", "minimum": 5, "maximum": 12},
        "The width of the exponent that is kept until the end of K. If absent, the accumulator's.",
    )
    clamp_bits: int | None = parameter(
        None,
        _INTEGER_BITS,
        "The width to which an integer block's result is clamped. If absent, it wraps.",
    )
    group_clamp_bits: int | None = parameter(
        None,
        _INTEGER_BITS,
        "The width to which an integer group's sum is clamped. If absent, none.",
    )

    def __post_init__(self) -> None:
        if fault := self._shape_fault() or self._integer_fault() or self._result_fault():
            raise InputError(f"instruction {self.name!r}: {fault}")

    def _shape_fault(self) -> str | None:
        if self.span % (self.block * self.chains):
            return f"length is {self.span}: make it a multiple of block times chains"
        if self.order is not None and sorted(self.order) != list(range(self.span)):
            return f"order must hold each of 0 to {self.span - 1} once"
        if self.group is not None and self.block % self.group:
            return f"group is {self.group}: make it a divisor of block, which is {self.block}"
        if self.group is None and {self.group_bits, self.merge_bits, self.group_clamp_bits} != {
            None
        }:
            return "group_bits, merge_bits and group_clamp_bits act on groups: give group too"
        return None

    def _integer_fault(self) -> str | None:
        if any((name in INTEGER_NAMES) != self.is_integer for name in self.operands):
            return "integer operands and the accumulator int32 go together: give both, or neither"
        if not self.is_integer:
            is_clamped = self.clamp_bits or self.group_clamp_bits
            return "only an integer instruction clamps: leave that key out" if is_clamped else None
        for key in fields(self):
            if key.name not in _INTEGER_KEYS and getattr(self, key.name) != key.default:
                return f"{key.name} has no meaning for integers: leave it out"
        return None

    def _result_fault(self) -> str | None:
        if self.result_precision > self.format.precision:
            return f"precision is {self.precision}: give at most {self.format.precision}"
        if self.held.emin > self.format.emin:
            return f"exponent_bits is {self.exponent_bits}: give at least {self.accumulator}'s own"
        for key, word in (("nan", self.nan), ("operand_nan", self.operand_nan)):
            if word is None or word in ("replace", "keep"):
                continue
            fits = word.isalnum() and len(word) * 4 == self.format.bits
            if not fits or decode(int(word, 16), self.format).kind != NOT_A_NUMBER:
                return f"{key} is {word!r}: give a {self.accumulator} NaN, with all its digits"
        return None

    @cached_property
    def format(self) -> Format:
        """The accumulator's format."""
        return FORMATS[self.accumulator]

    @cached_property
    def is_integer(self) -> bool:
        """Whether it multiplies integers."""
        return self.format == INT32

    @cached_property
    def held(self) -> Format:
        """The values that the accumulator holds on the way. Only `format` has codes."""
        if self.exponent_bits is None:
            return self.format
        largest_rank = (((1 << self.exponent_bits) - 1) << (self.format.precision - 1)) - 1
        emin = 2 - (1 << (self.exponent_bits - 1))
        return replace(self.format, emin=emin, largest_rank=largest_rank)

    @cached_property
    def top_exponent(self) -> int:
        """The exponent of the last binade of those values."""
        return 1 - self.held.emin

    @cached_property
    def narrowed(self) -> "Instruction":
        """The same, with the accumulator's own exponent."""
        return replace(self, exponent_bits=None)

    @cached_property
    def version(self) -> int:
        """The first version of the file format that can describe it."""
        is_new = self.sticky or self.exponent_bits or self.is_integer or self.zero == "positive-sum"
        return 2 if is_new else 1

    @cached_property
    def span(self) -> int:
        """`length`, with its default."""
        return self.length or self.block

    @cached_property
    def permutation(self) -> tuple[int, ...]:
        """`order`, with its default."""
        return self.order or tuple(range(self.span))

    @cached_property
    def result_precision(self) -> int:
        """`precision`, with its default."""
        return self.precision or self.format.precision

    @cached_property
    def nan_code(self) -> int:
        """`nan`, with its default."""
        return int(self.nan, 16) if self.nan else self.format.nan_code or 0

    def takes(self, a: str, b: str) -> bool:
        """Whether it multiplies these formats. A block-scaled operand goes by a name like mxfp4."""
        return a in self.operands and b in self.operands and (self.mixed or a == b)
