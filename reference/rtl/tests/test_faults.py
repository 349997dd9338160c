"""Faults planted in the RTL have to be caught. One build holds them all, each behind a switch."""

from functools import cache

import pytest
from amaranth import Instance, Mux, Signal

from stdmm_conformance.running.runner import FAILED, PASSED, run_cases
from stdmm_conformance.silicon.checking import draw
from stdmm_conformance.suite.selection import select
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.targets.rtl import SimulatedUnits, unit_verilog
from stdmm_rtl.blocked import UNITS
from stdmm_rtl.circuit import Circuit
from stdmm_rtl.simulation import HandshakeError, Simulator, build

# Each fault changes every wire of one name.
ARITHMETIC = {
    "a 33-bit window": ("unit-16", "window_exponent", lambda x: x + 1),
    "a zero product sets E": ("unit-16", "zero", lambda x: 0),
    "a product loses its last bit": ("unit-16", "product", lambda x: x & ~1),
    "no sticky bit from the accumulator": ("unit-16", "addend_sticky", lambda x: 0),
    "no sticky bit in rounding": ("unit-16", "sticky", lambda x: 0),
    "no tie": ("unit-16", "sticky", lambda x: 1),
    "a zero sum costs c its bits": ("unit-16", "sum_is_zero", lambda x: 0),
    "a subnormal c is misread": ("unit-16", "addend_normal", lambda x: 1),
    "subnormal results flush": ("unit-16", "rank", lambda x: Mux(x[23:31] == 0, 0, x)),
    "overflow wraps": ("unit-16", "overflow", lambda x: 0),
    "zero times infinity": ("unit-16", "zero_times_infinity", lambda x: 0),
    "another NaN": ("unit-16", "result", lambda x: Mux(x == 0x7FC00000, 0x7FFFFFFF, x)),
    "a stale accumulator": ("unit-16", "slot_busy", lambda x: 0),
    "a NaN scale is a number": ("unit-mx", "scale_nan", lambda x: 0),
    "the scales' sum wraps": ("unit-mx", "offset", lambda x: x[:8].as_signed()),
    "an infinity is a number": ("unit-mx", "infinite", lambda x: 0),
    "a far product wraps round": ("unit-mx", "distance", lambda x: x[:5]),
}
FAULTS = {**ARITHMETIC, "no back-pressure": ("unit-16", "output_free", lambda x: 1)}
NUMBERS = {name: number for number, name in enumerate(FAULTS, 1)}
SWITCH = r"""
module switch(output reg [7:0] fault);
  initial fault = $c8("atoi(getenv(\"PLANTED_FAULT\"))");
endmodule
"""


@cache
def faulty_library(unit):
    plain_wire, planted = Circuit.wire, set()

    def wire(circuit, name, value, shape=None):
        signal = plain_wire(circuit, name, value, shape)
        for fault, (where, wire_name, change) in FAULTS.items():
            if (where, wire_name) == (unit, name):
                chosen = Signal(8)
                circuit.module.submodules += Instance("switch", o_fault=chosen)
                changed = Mux(chosen == NUMBERS[fault], change(signal), signal)
                signal = plain_wire(circuit, name, changed, signal.shape())
                planted.add(fault)
        return signal

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Circuit, "wire", wire)
        verilog = unit_verilog(unit)
    assert planted == {fault for fault, (where, *_) in FAULTS.items() if where == unit}
    return build(verilog + SWITCH)


@cache
def cases(unit):
    """The class's vectors, the quickest first."""
    found = select(classes=[unit]).cases(load_suite())
    return sorted(found, key=lambda x: x.question.inputs["a"].codes.size * x.question.length("N"))


@pytest.mark.parametrize("fault", ARITHMETIC)
def test_the_suite_catches(monkeypatch, fault):
    unit = FAULTS[fault][0]
    target = SimulatedUnits({unit: faulty_library(unit)})
    monkeypatch.setenv("PLANTED_FAULT", str(NUMBERS[fault]))
    *_, last = run_cases(target, cases(unit), fail_fast=True)
    assert last.status == FAILED
    monkeypatch.setenv("PLANTED_FAULT", "0")
    assert next(run_cases(target, [last.case])).status == PASSED


def test_stalls_catch_a_unit_that_ignores_back_pressure(monkeypatch):
    monkeypatch.setenv("PLANTED_FAULT", str(NUMBERS["no back-pressure"]))
    operands = UNITS["unit-16"].operands
    unit = Simulator(faulty_library("unit-16"), operands)
    dots = draw(operands, *operands.formats, 100, 1)
    assert (unit.dots(*dots).d == dots.expected("blocked")).all()
    with pytest.raises(HandshakeError, match="changed a result"):
        unit.dots(*dots, stall_seed=1)
