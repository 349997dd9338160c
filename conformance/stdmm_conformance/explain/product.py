"""Choosing an element of a product, and printing its trace under one arithmetic or two."""

from typing import Any

from stdmm.arrays.reading import first_offender, read
from stdmm.core.operation import PROFILES
from stdmm_conformance.explain.comparison import render_comparison
from stdmm_conformance.explain.rendering import render
from stdmm_conformance.explain.tracing import trace_element
from stdmm_conformance.files.tensors.product import checked_matmul
from stdmm_conformance.system.status import PASSED, WRONG


def _both(arguments: dict[str, Any], against: str) -> list[dict[str, Any]]:
    """The two calls. --accumulator is for the device, but both round into one format."""
    calls = [arguments | {"arithmetic": name} for name in (arguments["arithmetic"], against)]
    profiles = [call for call in calls if call["arithmetic"].lower() in PROFILES]
    if len(profiles) == 1:
        format = arguments["out_format"] or arguments["accumulator"]
        profiles[0] |= {"accumulator": None, "out_format": format}
    return calls


def _first_difference(calls: list[dict[str, Any]]) -> tuple[int, ...] | None:
    left, right = (read(checked_matmul(call), "d").codes for call in calls)
    differs = left != right
    if differs.size > 1:
        print(f"{differs.sum()} of {differs.size} elements differ.")
    return first_offender(differs, "d")[0] if differs.any() else None


def show_element(
    arguments: dict[str, Any], index: tuple[int, ...] | None, against: str | None, full: bool
) -> int:
    """Print the trace. The exit status says whether `stdmm.matmul` gives the same bits."""
    calls = [arguments] if against is None else _both(arguments, against)
    if index is None and against is not None:
        index = _first_difference(calls)
    traces = [trace_element(**call, index=index) for call in calls]
    if against is None:
        print(*render(traces[0], full), sep="\n")
    else:
        print(*render_comparison(traces[0], traces[1], full), sep="\n")
    return WRONG if any(trace.code != trace.library_code for trace in traces) else PASSED
