from functools import cache

import pytest

from stdmm_conformance.targets import rtl
from stdmm_rtl.blocked import UNITS
from stdmm_rtl.simulation import Simulator, build
from stdmm_rtl.unit import Unit, to_verilog


@pytest.fixture(scope="session")
def unit_verilog():
    """unit_verilog(name) -> str. It takes seconds, so each class's is emitted once."""
    return cache(rtl.unit_verilog)


@pytest.fixture(scope="session")
def simulate(unit_verilog):
    """simulate(design) -> Simulator. The class units share their builds with the target `rtl`."""
    names = {design: name for name, design in UNITS.items()}

    @cache
    def simulator(design):
        verilog = unit_verilog(names[design]) if design in names else to_verilog(Unit(design))
        return Simulator(build(verilog, optimise=design in names), design.operands)

    return simulator
