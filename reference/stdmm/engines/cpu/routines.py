"""Memory, loops and branches for vector code, and turning it into machine code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, compiler_lock, registry

from stdmm.engines.cpu.lanes import (
    DOUBLE_PART,
    INT32,
    INT64,
    LANES,
    SINGLE_PART,
    Lanes,
    joined,
    shuffled,
)
from stdmm.engines.cpu.memory import call_llvm

Index = Any
"""A Python or LLVM integer."""

_DOUBLES = ir.DoubleType().as_pointer()
ROUTINE = ir.FunctionType(ir.VoidType(), [_DOUBLES] * 3 + [INT64] * 3)
"""Every routine takes three buffers and three integers, and may ignore some."""


def _index(index: Index) -> Any:
    return INT64(index) if isinstance(index, int) else index


@dataclass(frozen=True)
class Buffer:
    """A pointer. Offsets count its values. What it loads serves `rows` rows at once."""

    builder: Any
    pointer: Any
    part: Any = DOUBLE_PART
    rows: int = 1
    lanes: int = LANES

    def at(self, index: Index, stride: Index = 1) -> "Buffer":
        """The buffer that starts index · stride values later."""
        known = isinstance(index, int) and isinstance(stride, int)
        offset = index * stride if known else self.builder.mul(_index(index), _index(stride))
        return replace(self, pointer=self.builder.gep(self.pointer, [_index(offset)]))

    def singles(self) -> "Buffer":
        """The same memory, for binary32 values."""
        pointer = self.builder.bitcast(self.pointer, ir.FloatType().as_pointer())
        return replace(self, pointer=pointer, part=SINGLE_PART)

    def _slots(self, offset: int) -> list[Any]:
        starts = range(offset, offset + self.lanes, self.part.count)
        return [self.builder.bitcast(self.at(i).pointer, self.part.as_pointer()) for i in starts]

    def load(self, offset: int = 0) -> Lanes:
        """Sixteen consecutive values."""
        parts = [self.builder.load(at, align=4) for at in self._slots(offset)]
        return Lanes(self.builder, parts * self.rows)

    def store(self, lanes: Lanes, offset: int = 0) -> None:
        """The inverse of `load`."""
        for slot, part in zip(self._slots(offset), lanes.parts, strict=True):
            self.builder.store(part, slot, align=4)

    def spread(self, offset: int = 0) -> Lanes:
        """One value in every lane, and the next ones for further rows."""
        scalars = [self.builder.load(self.at(offset + row).pointer) for row in range(self.rows)]
        return joined([spread(self.builder, scalar, self.part, self.lanes) for scalar in scalars])


def spread(builder: Any, scalar: Any, part: Any = DOUBLE_PART, lanes: int = LANES) -> Lanes:
    """A float or an LLVM scalar, in every lane."""
    if isinstance(scalar, float):
        whole = part([scalar] * part.count)
    else:
        first = builder.insert_element(part(None), scalar, INT32(0))
        whole = shuffled(builder, first, first, [0] * part.count)
    return Lanes(builder, [whole] * (lanes // part.count))


def prefetch(builder: Any, address: Any, ahead: int, size: int) -> None:
    """Ask early for `size` bytes that lie so far beyond an address. No address can fault."""
    byte = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [byte, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in range(ahead, ahead + size, 64):
        pointer = builder.inttoptr(builder.add(address, INT64(offset)), byte)
        builder.call(function, [pointer, INT32(0), INT32(3), INT32(1)])


def local_buffer(builder: Any, count: int) -> Buffer:
    """Room on the stack for so many lanes."""
    return Buffer(builder, cgutils.alloca_once(builder, ir.DoubleType(), count * LANES))


def _phis(builder: Any, state: Sequence[Lanes]) -> list[Lanes]:
    return [Lanes(builder, [builder.phi(part.type) for part in x.parts]) for x in state]


def _feed(phis: Sequence[Lanes], state: Sequence[Lanes], block: Any) -> None:
    for merged, x in zip(phis, state, strict=True):
        for phi, part in zip(merged.parts, x.parts, strict=True):
            phi.add_incoming(part, block)


def loop(
    builder: Any, stop: Index, step: int, body: Callable[..., Any], *state: Lanes
) -> Sequence[Lanes]:
    """`state = body(index, *state)` for each index of range(0, stop, step), with stop > 0."""
    before, head = builder.block, builder.append_basic_block()
    builder.branch(head)
    builder.position_at_end(head)
    index, carried = builder.phi(INT64), _phis(builder, state)
    index.add_incoming(INT64(0), before)
    _feed(carried, state, before)
    results: Sequence[Lanes] = body(index, *carried) or ()
    following = builder.add(index, INT64(step))
    index.add_incoming(following, builder.block)
    _feed(carried, results, builder.block)
    after = builder.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", following, _index(stop)), head, after)
    builder.position_at_end(after)
    return results


def lesser(builder: Any, a: Index, b: Index) -> Any:
    """The smaller of two integers."""
    return call_llvm(builder, "llvm.smin.i64", _index(a), _index(b))


def pieces_of(builder: Any, count: Any, size: Index) -> Any:
    """How many pieces of this size it takes to cover `count` things."""
    return builder.udiv(builder.add(count, builder.sub(_index(size), INT64(1))), _index(size))


def span_of(builder: Any, number: Any, size: Index, count: Any) -> tuple[Any, Any]:
    """The start and length of one of the pieces of `count` things. The last may be short."""
    start = builder.mul(number, _index(size))
    return start, lesser(builder, size, builder.sub(count, start))


def while_true(builder: Any, body: Callable[[], Any]) -> None:
    """Run the body, and again for as long as the condition that it returns holds."""
    head, after = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(head)
    builder.position_at_end(head)
    builder.cbranch(body(), head, after)
    builder.position_at_end(after)


def is_any_set(builder: Any, bits: Any) -> Any:
    """Whether an integer is other than zero."""
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def if_any(mask: Lanes, rare: Callable[[], Any], usual: Callable[[], Any]) -> Any:
    """Run `rare` if the mask holds in some lane, and otherwise `usual`. Both give lanes or None."""
    builder = mask.builder
    merged = reduce(builder.or_, mask.parts)
    bits = builder.bitcast(merged, ir.IntType(merged.type.count))
    return branch(builder, is_any_set(builder, bits), rare, usual)


def branch(builder: Any, condition: Any, rare: Callable[[], Any], usual: Callable[[], Any]) -> Any:
    """The same for one condition."""
    arms, after = [builder.append_basic_block() for _ in range(2)], builder.append_basic_block()
    builder.cbranch(condition, *arms).set_weights([1, 50])
    ends = []
    for arm, emit in zip(arms, (rare, usual), strict=True):
        builder.position_at_end(arm)
        value = emit()
        ends.append(([] if value is None else [value], builder.block))
        builder.branch(after)
    builder.position_at_end(after)
    result = _phis(builder, ends[0][0])
    for state, block in ends:
        _feed(result, state, block)
    return result[0] if result else None


@dataclass(frozen=True)
class MachineCode:
    """The addresses of compiled routines, which are valid while this object lives."""

    addresses: tuple[int, ...]
    engine: Any


def compile_routines(*routines: Callable[..., Any]) -> MachineCode:
    """Machine code for functions of three buffers and three integers.

    It takes a fraction of a second, so it is not cached on disk.
    """
    module = ir.Module()
    for number, routine in enumerate(routines):
        function = ir.Function(module, ROUTINE, f"routine_{number}")
        builder = ir.IRBuilder(function.append_basic_block())
        routine(*(Buffer(builder, pointer) for pointer in function.args[:3]), *function.args[3:])
        builder.ret_void()
    with compiler_lock.global_compiler_lock:
        triple, cpu, features = registry.cpu_target.target_context.codegen().magic_tuple()
        target = binding.Target.from_triple(triple)
        machine = target.create_target_machine(cpu, features, opt=2, jit=True)
        parsed = binding.parse_assembly(str(module))
        parsed.triple = triple
        parsed.verify()
        engine = binding.create_mcjit_compiler(parsed, machine)
        engine.finalize_object()
        names = [f"routine_{number}" for number in range(len(routines))]
        return MachineCode(tuple(map(engine.get_function_address, names)), engine)
