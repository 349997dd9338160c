"""Survey the libraries and the device models, and rewrite the manual's table of them."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from stdmm import InputError, devices
from stdmm.files import write_atomically
from stdmm_conformance.files.markdown import table, with_region
from stdmm_conformance.files.text import read_text
from stdmm_conformance.identify.candidates import arithmetic_of, is_quick
from stdmm_conformance.survey import wording
from stdmm_conformance.survey.asking import live
from stdmm_conformance.survey.columns import Column, forms
from stdmm_conformance.survey.procedure import Survey
from stdmm_conformance.survey.properties import FAILS, UNTESTED
from stdmm_conformance.survey.sizes import SIZES, Size
from stdmm_conformance.targets.base import Target, TargetOptions
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.model import ModelTarget

PAGE, START, END = Path("docs/evidence/findings.md"), "<!-- surveys -->", "<!-- end -->"
LIBRARIES = ("numpy", "torch", "jax", "onnxruntime")
FORMATS = ("binary32", "tf32", "binary16", "bfloat16", "e4m3", "e4m3fnuz", "int8", "uint8,int8")
HEADINGS = ("Target", "Operands", "Size", "Accumulator bits", "Fails")


def _size(target: Target, column: Column) -> Size:
    """The size to survey at: medium, which shows a slight bias, only where an engine is fast."""
    rule = isinstance(target, ModelTarget) and arithmetic_of(target.model, column.setting)
    is_fast = rule and not column.is_integer and is_quick(rule, column.setting)
    return SIZES["medium" if is_fast else "small"]


def rows(name: str) -> Iterator[list[str]]:
    """A row for each set of formats with the same findings."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    with open_target(name, TargetOptions(timeout=600, as_is=True)) as target:
        survey, size = Survey(name, "", live(target), can_be_asked_again=False), SIZES["small"]
        for column in filter(None, [survey.taken(forms(x), size, False) for x in FORMATS]):
            size = _size(target, column)
            found = {key: x["status"] for key, x in survey.findings(column, size).items()}
            if survey.problems or UNTESTED in found.values():
                raise InputError(f"{name} left products unanswered: run stdmm survey on it")
            fails = ", ".join(f"`{key}`" for key, status in found.items() if status == FAILS)
            label = column.name.replace(",", "×")
            label += f"→{column.result.name}" * (column.result != column.accumulator)
            key = size.name, wording.width({"width": survey.width(column, size)}), fails or "none"
            groups.setdefault(key, []).append(label)
        title = f"`{name}` {target.environment.get(name, '')}".strip()
    for number, (key, labels) in enumerate(groups.items()):
        yield ["" if number else title, ", ".join(labels), *key]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    try:
        with_region(read_text(PAGE), START, END, "", PAGE)
        names = [*LIBRARIES, *(f"model:{name}" for name in devices.catalogue())]
        body = table(HEADINGS, (row for name in names for row in rows(name)))
        write_atomically(PAGE, with_region(read_text(PAGE), START, END, body, PAGE))
    except InputError as error:
        sys.exit(f"stdmm: error: {error}")


if __name__ == "__main__":
    main()
