"""One fixed flow, the same for every design: Yosys, then its ABC onto generic CMOS gates."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from stdmm_rtl import tools
from stdmm_rtl.unit import TOP

LIBRARY = Path(__file__).with_name("gates.genlib")
LOWERING = (
    f"read_verilog design.v; hierarchy -top {TOP}; proc; flatten; opt_expr; opt_clean; wreduce; "
    "alumacc; opt_clean; techmap; opt_clean -purge; write_blif design.blif"
)
_MAPPING = (
    "read_blif design.blif; read_library gates.genlib; strash; &get; "
    "dc2 -l; amap -m -x; print_stats; "
    "&nf; &put; print_stats"
)


class Cost(NamedTuple):
    """One module, mapped for area and mapped for speed. A gate is the area of a two-input NAND."""

    gates: float
    depth: int
    """The gates on the longest path."""
    fast_gates: float
    fast_depth: int


def synthesize(verilog: str) -> Cost:
    """The cost of Verilog that has no registers. It is found once, and then kept by digest."""
    library = LIBRARY.read_text()

    def make(folder: Path) -> Path:
        (folder / "design.v").write_text(verilog)
        (folder / LIBRARY.name).write_text(library)
        tools.run("yosys", "-q", "-p", LOWERING, folder=folder)
        report = tools.run("yosys-abc", "-s", "-q", _MAPPING, folder=folder)
        small, fast = re.findall(r"area = *([0-9.]+) .* lev = *([0-9]+)", report)
        cost = Cost(float(small[0]), int(small[1]), float(fast[0]), int(fast[1]))
        (folder / "cost.json").write_text(json.dumps(cost))
        return folder / "cost.json"

    name = tools.digest(verilog, library, LOWERING, _MAPPING, tools.version("yosys"))
    return Cost(*json.loads(tools.cached(f"{name}.json", make).read_text()))
