"""The synthesis flow, and the figures that the page shows."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from stdmm import InputError
from stdmm_conformance.silicon import accuracy, designs, measuring
from stdmm_conformance.silicon.__main__ import DATA, PAGE
from stdmm_conformance.silicon.plot import plot
from stdmm_conformance.silicon.tables import filled, per_product
from stdmm_rtl.decoder import Decoder
from stdmm_rtl.synthesis import Cost, synthesize
from stdmm_rtl.unit import Datapath, to_verilog

ROOT = Path(__file__).parents[3]
STORED = json.loads((ROOT / DATA).read_text())


def test_a_circuit_of_known_size():
    verilog = """module stdmm_unit(input [7:0] a, b, c, output [7:0] y);
        assign y = ~(a & b | c); endmodule"""
    assert synthesize(verilog) == Cost(8 * 1.5, 1, 8 * 1.5, 1)


def test_a_missing_yosys_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(InputError, match="apt-get install yosys"):
        synthesize("module stdmm_unit(); endmodule")


def test_the_stored_cost_is_that_of_the_present_design():
    design, row = designs.COMPARISON[0].design, STORED["comparison"][0]
    for part, component in (("core", Datapath(design)), ("decoder", Decoder(design.operands))):
        # Other versions of Yosys map a little differently.
        assert synthesize(to_verilog(component)).gates == pytest.approx(row[part]["gates"], 0.05)


def test_the_stored_figures_cover_every_design():
    for name, entries in (("comparison", designs.COMPARISON), ("sweep", designs.SWEEP)):
        stored = [(x["operands"], x["title"], x["length"]) for x in STORED[name]]
        assert stored == [(x.operands, x.title, x.design.operands.length) for x in entries]


def test_the_page_shows_the_stored_figures():
    text = (ROOT / PAGE).read_text("utf-8")
    assert filled(text, STORED) == text


def test_the_plot_is_drawn():
    assert plot(STORED).startswith(b"\x89PNG")


def test_a_tile_shares_32_decoders_among_256_cores():
    row = {"core": {"gates": 1000}, "decoder": {"gates": 160}, "length": 4}
    assert per_product(row) == (256 * 1000 + 32 * 160) / (256 * 4)
    assert per_product(row, shared_by=1) == (1000 + 2 * 160) / 4


def test_a_wrong_design_is_not_counted():
    baseline = designs.COMPARISON[1]
    with pytest.raises(measuring.WrongDesignError):
        measuring._measure(baseline._replace(arithmetic="blocked"), [])


def test_errors_are_measured_in_magnitude():
    # -(1 + 3 * 2^-25) truncates to -1, and rounds to nearest as -(1 + 2^-23).
    a = np.array([[-1, -3 * 2.0**-25]], ml_dtypes.bfloat16)
    sample = accuracy.Sample(a, np.ones((2, 1), a.dtype), np.array([[-1 - 3 * 2.0**-25]]), 2.0**-24)
    assert accuracy.errors([sample], "nvidia-hopper") == (1.5, -1.5)
    assert accuracy.errors([sample], "blocked") == (0.5, 0.5)
