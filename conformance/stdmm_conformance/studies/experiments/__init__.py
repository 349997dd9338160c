"""The manual's experiments. Each is a module with a function `run(bench) -> Result`."""

import importlib
import sys
from pathlib import Path

from stdmm_conformance.studies.results import read_page, write_into
from stdmm_conformance.system.extras import require_extra

STUDIES = (
    "mismatch",
    "case",
    "remedies",
    "prediction",
    "distillation",
    "training",
    "leakage",
    "invariance",
    "window",
)


def run_studies(names: list[str], model: str, quick: bool, page: Path | None) -> None:
    """Run each, print its tables, and put them in the page if there is one."""
    if page is not None:
        read_page(page, names)
    require_extra("torch", "stdmm study")
    from stdmm_conformance.studies.bench import Bench

    bench = Bench(model, quick)
    for name in names:
        print(f"running {name}", file=sys.stderr)
        result = importlib.import_module(f"{__name__}.{name}").run(bench)
        print(f"## {name}\n\n{result.text}\n", flush=True)
        if page is not None:
            write_into(page, name, result)
