"""Checking, synthesizing and scoring every design."""

import sys
from importlib.metadata import version
from typing import Any

from stdmm_conformance.silicon import accuracy, designs
from stdmm_conformance.silicon.checking import differences
from stdmm_rtl import tools
from stdmm_rtl.decoder import Decoder
from stdmm_rtl.simulation import Simulator, build
from stdmm_rtl.synthesis import synthesize
from stdmm_rtl.unit import Datapath, Unit, to_verilog

KIND, VERSION = "hardware-cost", 1
_CHECKS = 5000


class WrongDesignError(Exception):
    """A design does not give the bits of its arithmetic, so its cost means nothing."""


def _measure(entry: designs.Entry, layers: list[accuracy.Sample]) -> dict[str, Any]:
    design, operands = entry.design, entry.design.operands
    print(f"{entry.operands}, {entry.title}, {operands.length} products", file=sys.stderr)
    unit = Simulator(build(to_verilog(Unit(design))), operands)
    if count := differences(unit, operands, entry.arithmetic, _CHECKS):
        raise WrongDesignError(f"{count} results are wrong in {design}")
    row = {
        "operands": entry.operands,
        "title": entry.title,
        "length": operands.length,
        "window": getattr(design, "window", None),
        "core": synthesize(to_verilog(Datapath(design)))._asdict(),
        "decoder": synthesize(to_verilog(Decoder(operands)))._asdict(),
    }
    if entry.operands == "bfloat16":
        row["error"], row["bias"] = (round(x, 3) for x in accuracy.errors(layers, entry.arithmetic))
    return row


def measure() -> dict[str, Any]:
    """Everything that the tables and the plot are made from."""
    software = [tools.version("yosys").partition(" (")[0], f"Amaranth {version('amaranth')}"]
    layers = accuracy.samples()
    return {
        "stdmm": KIND,
        "version": VERSION,
        "software": software,
        "checks": 2 * _CHECKS,
        "model": accuracy.MODEL,
        "layers": len(layers),
        "dots": sum(layer.exact.size for layer in layers),
        "comparison": [_measure(entry, layers) for entry in designs.COMPARISON],
        "sweep": [_measure(entry, layers) for entry in designs.SWEEP],
    }
