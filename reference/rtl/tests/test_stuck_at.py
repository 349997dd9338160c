"""The stuck-at simulator and the SAT solver, against plain evaluation of every input."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pysat.solvers import Cadical195

from stdmm import InputError
from stdmm.core.formats import E2M1
from stdmm_conformance.generators.build import case, matmul
from stdmm_conformance.operations.drawing import band
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.silicon.stuck_at import Measure, measure
from stdmm_rtl.blocked import Blocked
from stdmm_rtl.netlist import cells, from_blif, netlist_of
from stdmm_rtl.settling import ALL, UNDETECTABLE, UNSETTLED, Reach, Settler
from stdmm_rtl.stuck_at import OUTPUT, Fault, every_fault, simulate

INPUTS = list(product((0, 1), repeat=6))


def random_netlist(seed, size=24):
    rng, nets, lines = random.Random(seed), [f"x[{n}]" for n in range(6)], []
    for number in range(size):
        name, cell = rng.choice([x for x in cells().items() if x[1].pins])
        pins = " ".join(f"{pin}={rng.choice(nets[-9:])}" for pin in cell.pins)
        lines.append(f".gate {name} {pins} Y=n{number}")
        nets.append(f"n{number}")
    rng.shuffle(lines)
    outputs = f".outputs n{size - 1} n{size - 2} n{size - 9}"
    return from_blif("\n".join([f".inputs {' '.join(nets[:6])}", outputs, *lines]))


def evaluate(netlist, bits, fault=(-1, 0, 0)):
    values = []
    for net, (cell, inputs) in enumerate(netlist.gates):
        pins = [fault[2] if (net, pin) == fault[:2] else values[x] for pin, x in enumerate(inputs)]
        value = cell.table >> sum(x << n for n, x in enumerate(pins)) & 1 if cell else bits[net]
        values.append(fault[2] if (net, OUTPUT) == fault[:2] else value)
    return [values[net] for net in netlist.outputs]


@pytest.mark.parametrize("seed", range(2))
def test_each_fault_is_shown_by_just_the_inputs_that_show_it(seed):
    netlist, patterns = random_netlist(seed), INPUTS[:1] * 500 + INPUTS
    right = [evaluate(netlist, bits) for bits in INPUTS]
    showing = {
        fault: [n for n, bits in enumerate(INPUTS) if evaluate(netlist, bits, fault) != right[n]]
        for net, gate in enumerate(netlist.gates)
        for fault in (Fault(net, *x) for x in product(range(OUTPUT, len(gate.inputs)), (0, 1)))
    }
    shown, outputs, _ = simulate(netlist, showing, np.array(patterns, np.uint8))
    assert outputs[500:].tolist() == right
    assert shown == {fault: x[0] and 500 + x[0] for fault, x in showing.items() if x}
    counts = every_fault(netlist)
    assert counts.total() == len(showing) > len(counts)
    assert sum(counts[fault] for fault in shown) == len(shown) < len(showing)


@pytest.mark.parametrize("seed", range(3))
def test_settling_agrees_with_trying_every_input(seed):
    # Deep enough to have a middle between its ends. Only inputs whose first bit is set are allowed.
    netlist, allowed = random_netlist(seed, 60), [bits for bits in INPUTS if bits[0]]
    faults, settler = every_fault(netlist), Settler(netlist, [[1]])
    shown = simulate(netlist, faults, np.array(allowed, np.uint8)).shown
    assert 0 < len(shown) < len(faults)
    for fault in settler.in_order(faults)[seed::3]:
        assert settler.settle(fault, Reach(3, 4, 999)) != UNDETECTABLE or fault not in shown
        found = settler.settle(fault, Reach(1, ALL, 9999, ALL))
        if fault in shown:
            assert tuple(found) in allowed
            assert evaluate(netlist, found, fault) != evaluate(netlist, found)
        else:
            assert found == UNDETECTABLE


def test_an_overruled_fault_is_proved_so_without_the_gates_between():
    # `nan` overrules a long parity chain, and pin B of gate 3 matters only when `nan` is set.
    lines = [".inputs nan x y", ".outputs d", ".gate NAND2 A=nan B=x Y=n0"]
    lines += [f".gate XOR A=n{n} B=y Y=n{n + 1}" for n in range(40)]
    netlist = from_blif("\n".join([*lines, ".gate NOR2 A=n40 B=nan Y=d"]))
    settler, small = Settler(netlist, []), Reach(1, 3, 99)
    assert settler.settle(Fault(3, 1, 1), small) == UNDETECTABLE
    assert settler.settle(Fault(3, 0, 1), small) == UNSETTLED


def test_giving_up_proves_nothing(monkeypatch):
    monkeypatch.setattr(Cadical195, "solve_limited", lambda *_: None)
    netlist = random_netlist(0)
    settler, whole = Settler(netlist, []), Reach(ALL, ALL, 1, ALL)
    assert {settler.settle(fault, whole) for fault in list(every_fault(netlist))[:9]} == {UNSETTLED}


def test_undecided_faults_count_as_missed():
    assert Measure(caught=96, missed=1, undetectable=50, undecided=3).share == 0.96


def test_a_small_unit_computes_the_standard_and_random_blocks_miss_some_faults(monkeypatch):
    # So weak a suite leaves thousands of faults, and each may take long.
    monkeypatch.setattr(Settler, "in_order", lambda _, faults: sorted(faults)[::40])
    design, stream = Blocked((E2M1,), 2), Stream("small")
    netlist = netlist_of(design, "ripple")
    a, b = (Tensor(band(stream, E2M1, shape, -1, 2), E2M1) for shape in ((40, 2), (2, 40)))
    whole = stream.matrix((40, 40), -(2**24), 2**24) >> stream.matrix((40, 40), 0, 23)
    c = np.ldexp(whole, stream.matrix((40, 40), -50, 6))
    right = case("x", "BLK-CUT", "", matmul(a, b, "blocked", c=c))
    found = measure(netlist, design.operands, [right], 20_000, 2)
    assert sum(found) == every_fault(netlist).total()
    assert 0.7 < found.share < 0.999
    assert found.undetectable > 0
    with pytest.raises(InputError, match="even with no fault"):
        measure(
            netlist, design.operands, [replace(right, expected={"d": right.expected["d"] ^ 1})], 1
        )
