"""A cocotb test of block/stdmm_block.v, with the Python reference as its golden model.

Run it with `make cocotb`. It needs cocotb 2, stdmm, and Icarus Verilog or the simulator in $SIM.
"""

import os
import sys
from pathlib import Path
from typing import Any

import cocotb
import ml_dtypes
import numpy as np
from cocotb.triggers import Timer
from cocotb_tools.runner import get_results, get_runner

import stdmm

LANES, BLOCKS = 16, 64


def port(values: np.ndarray) -> int:
    """The codes side by side, with element 0 lowest."""
    return int.from_bytes(values.tobytes(), "little")


@cocotb.test()
async def random_blocks(dut: Any) -> None:
    """Each result has to have the reference's bits."""
    rng = np.random.default_rng(0)
    for number in range(BLOCKS):
        dtype = (ml_dtypes.bfloat16, np.float16)[number % 2]
        values = rng.normal(size=2 * LANES + 1) * 2.0 ** rng.integers(-20, 12, 2 * LANES + 1)
        a, b = values[1:].astype(dtype).reshape(2, LANES)
        c = values[:1, None].astype(np.float32)
        dut.is_binary16.value = number % 2
        dut.a.value, dut.b.value, dut.c.value = port(a), port(b), port(c)
        await Timer(1, "step")
        expected = stdmm.matmul(a[None, :], b[:, None], c, arithmetic="blocked", engine="reference")
        assert dut.d.value.to_unsigned() == port(expected), f"a = {a}, b = {b}, c = {c}"


if __name__ == "__main__":
    kit, runner = Path(__file__).resolve().parents[1], get_runner(os.environ.get("SIM", "icarus"))
    runner.build(
        sources=[kit / "block" / "stdmm_block.v"],
        hdl_toplevel="stdmm_block",
        build_dir=kit / "build" / "cocotb",
    )
    # Otherwise cocotb has pytest rewrite every module that is imported, which takes seconds.
    only_ours = {"COCOTB_REWRITE_ASSERTION_FILES": Path(__file__).name}
    tests, failures = get_results(runner.test("cocotb_block", "stdmm_block", extra_env=only_ours))
    sys.exit(failures > 0 or tests == 0)
