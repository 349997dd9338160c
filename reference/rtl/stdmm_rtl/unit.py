"""A design as hardware: two decoders, a pipeline with a valid/ready interface, and accumulators."""

from typing import Any, NamedTuple

from amaranth import Array, Const, Module, Mux, Signal, Value
from amaranth.back import verilog
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stdmm.core.formats import E8M0
from stdmm_rtl.binary32 import BITS
from stdmm_rtl.circuit import Circuit, Design
from stdmm_rtl.decoder import SELECT_BITS, Decoder

SLOTS = 2
"""The accumulators in a unit. Step 3 takes two cycles, so two keep it busy."""

_CONTROL = {
    "in_valid": In(1),
    "in_ready": Out(1),
    "in_slot": In(range(SLOTS)),
    "in_first": In(1),
    "in_last": In(1),
    "in_c": In(BITS),
    "out_valid": Out(1),
    "out_ready": In(1),
    "out_slot": Out(range(SLOTS)),
    "out_d": Out(BITS),
}


class _Ticket(NamedTuple):
    """What travels through the stages beside a block."""

    slot: Value
    first: Value
    last: Value
    c: Value


class _Pipeline(Circuit):
    """Every stage moves when `advance` is set, and holds when it is not."""

    def __init__(self, module: Module, advance: Value, valid: Value, ticket: _Ticket) -> None:
        super().__init__(module)
        self._advance = advance
        self.stages = [(valid, ticket)]
        self.slots = Array(Signal(BITS, name=f"slot_{i}", reset_less=True) for i in range(SLOTS))
        self.read_stage = 0

    def _registered(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            items = [self._registered(item) for item in value]
            return type(value)(*items) if hasattr(value, "_fields") else items
        if isinstance(value, Const):
            return value
        name = f"stage{len(self.stages)}_{getattr(Value.cast(value), 'name', 'bit')}"
        register = Signal(value.shape(), name=name, reset_less=True)
        with self.module.If(self._advance):
            self.module.d.sync += register.eq(value)
        return register

    def stage(self, values: Any) -> Any:
        valid, ticket = self.stages[-1]
        next_valid = Signal(name=f"stage{len(self.stages)}_valid")
        with self.module.If(self._advance):
            self.module.d.sync += next_valid.eq(valid)
        values, ticket = self._registered((values, ticket))
        self.stages.append((next_valid, ticket))
        return values

    def accumulator(self) -> Value:
        self.read_stage = len(self.stages) - 1
        _, ticket = self.stages[-1]
        return Mux(ticket.first, ticket.c, self.slots[ticket.slot])


class Core(wiring.Component):
    """The part that an array repeats for each result. It takes decoded vectors."""

    def __init__(self, design: Design) -> None:
        self._design = design
        layout = design.operands.layout
        super().__init__({"in_a": In(layout), "in_b": In(layout), **_CONTROL})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        advance, taken = Signal(), Signal()
        ticket = _Ticket(self.in_slot, self.in_first, self.in_last, self.in_c)
        pipeline = _Pipeline(m, advance, taken, ticket)
        result = self._design.build(pipeline, self.in_a, self.in_b)

        # A block waits while one so close ahead has its slot that it would read a stale value.
        busy = Const(0)
        for valid, ahead in pipeline.stages[1 : len(pipeline.stages) - pipeline.read_stage]:
            busy |= valid & (ahead.slot == self.in_slot)
        busy = pipeline.wire("slot_busy", busy & ~self.in_first)
        m.d.comb += [
            advance.eq(pipeline.wire("output_free", ~self.out_valid | self.out_ready)),
            self.in_ready.eq(advance & ~busy),
            taken.eq(self.in_valid & self.in_ready),
        ]

        valid, ticket = pipeline.stages[-1]
        with m.If(advance):
            m.d.sync += [
                self.out_valid.eq(valid & ticket.last),
                self.out_slot.eq(ticket.slot),
                self.out_d.eq(result),
            ]
            with m.If(valid):
                m.d.sync += pipeline.slots[ticket.slot].eq(result)
        return m


class Unit(wiring.Component):
    """A core with a decoder for each operand. docs/reference/hardware-unit.md has the ports."""

    def __init__(self, design: Design) -> None:
        self._design = design
        ports = {}
        for side in "ab":
            ports[f"in_{side}"] = In(design.operands.length * design.operands.lane_bits)
            ports[f"in_{side}_format"] = In(SELECT_BITS)
            ports[f"in_{side}_scale"] = In(E8M0.bits)
        super().__init__(ports | _CONTROL)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = Core(self._design)
        for side in "ab":
            m.submodules[f"decode_{side}"] = decoder = Decoder(self._design.operands)
            m.d.comb += [
                decoder.codes.eq(getattr(self, f"in_{side}")),
                decoder.format.eq(getattr(self, f"in_{side}_format")),
                decoder.scale.eq(getattr(self, f"in_{side}_scale")),
                getattr(core, f"in_{side}").eq(decoder.vector),
            ]
        for name, member in _CONTROL.items():
            outer, inner = getattr(self, name), getattr(core, name)
            m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        return m


class Datapath(wiring.Component):
    """A core's arithmetic with no registers, which is what the cost study compares."""

    def __init__(self, design: Design) -> None:
        self._design = design
        layout = design.operands.layout
        super().__init__({"a": In(layout), "b": In(layout), "c": In(BITS), "d": Out(BITS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += self.d.eq(self._design.build(Circuit(m, self.c), self.a, self.b))
        return m


TOP = "stdmm_unit"


def to_verilog(component: wiring.Component) -> str:
    """Verilog-2005 whose top module is `TOP`."""
    return str(verilog.convert(component, name=TOP, emit_src=False, strip_internal_attrs=True))
