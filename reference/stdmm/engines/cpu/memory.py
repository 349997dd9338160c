"""Raw pointers and bit patterns for kernels.

Taking an address in place of an array lets one compiled kernel serve every dtype and layout.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Pointer = Any
DOUBLES, WORDS = types.CPointer(types.float64), types.CPointer(types.int64)


def primitive(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function of an LLVM builder and LLVM values into one that kernels can call."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result == types.void else value

        typed = result(*arguments), generate
        # Numba reads the number of arguments from the function's own signature.
        typers = (
            lambda context, a: typed,
            lambda context, a, b: typed,
            lambda context, a, b, c: typed,
            lambda context, a, b, c, d: typed,
            lambda context, a, b, c, d, e: typed,
        )
        return intrinsic(typers[len(arguments) - 1])

    return decorate


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """Call an LLVM intrinsic whose result has the type of its first argument."""
    signature = ir.FunctionType(values[0].type, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, values)


def _reader(result: Any, stored: Any, widen: str) -> Any:
    wide = ir.DoubleType() if result == types.float64 else ir.IntType(64)

    def emit(builder: Any, address: Any) -> Any:
        value = builder.load(builder.inttoptr(address, stored.as_pointer()), align=1)
        return getattr(builder, widen)(value, wide)

    return primitive(result, types.int64)(emit)


def _writer(bits: int) -> Any:
    def emit(builder: Any, address: Any, code: Any) -> None:
        stored = ir.IntType(bits)
        builder.store(builder.trunc(code, stored), builder.inttoptr(address, stored.as_pointer()))

    return primitive(types.void, types.int64, types.int64)(emit)


read_uint8 = _reader(types.int64, ir.IntType(8), "zext")
read_uint16 = _reader(types.int64, ir.IntType(16), "zext")
read_int32 = _reader(types.float64, ir.IntType(32), "sitofp")
read_binary32 = _reader(types.float64, ir.FloatType(), "fpext")
read_binary64 = _reader(types.float64, ir.DoubleType(), "bitcast")
write_8, write_16, write_32, write_64 = map(_writer, (8, 16, 32, 64))


@primitive(types.int64, types.int64)
def variable(builder: Any, constant: Any) -> Any:
    """The same integer. Numba would compile a function again for each constant passed to it."""
    return constant


@primitive(DOUBLES, types.int64)
def doubles_at(builder: Any, address: Any) -> Any:
    """An address as a pointer to binary64 values."""
    return builder.inttoptr(address, ir.DoubleType().as_pointer())


@primitive(WORDS, types.int64)
def words_at(builder: Any, address: Any) -> Any:
    """An address as a pointer to 64-bit integers."""
    return builder.inttoptr(address, ir.IntType(64).as_pointer())


@primitive(DOUBLES, DOUBLES, types.int64)
def advanced(builder: Any, pointer: Any, count: Any) -> Any:
    """The pointer, `count` values further on."""
    return builder.gep(pointer, [count])


@primitive(types.int64, types.float64)
def bits_of(builder: Any, value: Any) -> Any:
    """The encoding of a binary64 value."""
    return builder.bitcast(value, ir.IntType(64))


@primitive(types.float64, types.int64)
def from_bits(builder: Any, bits: Any) -> Any:
    """The binary64 value with this encoding."""
    return builder.bitcast(bits, ir.DoubleType())


@primitive(types.float64, types.int64)
def from_bfloat16(builder: Any, code: Any) -> Any:
    """The value of a bfloat16 code."""
    word = builder.shl(builder.trunc(code, ir.IntType(32)), ir.IntType(32)(16))
    return builder.fpext(builder.bitcast(word, ir.FloatType()), ir.DoubleType())


@primitive(types.int64, types.int64)
def bit_length(builder: Any, number: Any) -> Any:
    """As `int.bit_length`, for a number that is not negative."""
    zeros = call_llvm(builder, "llvm.ctlz.i64", number, ir.IntType(1)(0))
    return builder.sub(number.type(64), zeros)


@primitive(types.boolean, types.int64, types.int64)
def unsigned_below(builder: Any, left: Any, right: Any) -> Any:
    """Whether left < right, with both read as unsigned."""
    return builder.icmp_unsigned("<", left, right)


@primitive(types.float64, types.float64, types.float64, types.float64)
def scalar_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c, rounded once."""
    return call_llvm(builder, "llvm.fma.f64", a, b, c)
