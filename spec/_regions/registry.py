"""What each `<!-- generated: NAME ARGUMENTS -->` stands for: a function of the arguments."""

import re
from collections.abc import Callable
from functools import partial

from spec._regions import (
    class_tables,
    composition_examples,
    conversion_examples,
    devices,
    diagram,
    format_tables,
    function_examples,
    interface,
    listing,
    product_examples,
    theorems,
    traceability,
    vector_tables,
)
from spec._regions.links import ROOT, link


def contents() -> str:
    """A link to each clause, to each annex by its letter, and to the back matter."""
    titles = {
        page: re.findall(r"^# (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)[0]
        for page in ROOT.glob("spec/*.md")
    }
    clauses = sorted(ROOT.glob("spec/[0-9]*.md"))
    annexes = sorted(ROOT.glob("spec/annex-*.md"), key=titles.__getitem__)
    pages = [*clauses, *annexes, ROOT / "spec/glossary.md", ROOT / "spec/bibliography.md"]
    return "".join(f"- {link(titles[page], page)}\n" for page in pages)


def quoted_file(path: str) -> str:
    """A file, named from the repository's root, as a block of code."""
    file = ROOT / path
    return f"```{file.suffix[1:]}\n{file.read_text(encoding='utf-8').rstrip()}\n```\n"


GENERATORS: dict[str, Callable[..., str]] = {
    "contents": contents,
    "file": quoted_file,
    "diagram": diagram.figure,
    "floating-formats": format_tables.floating,
    "fixed-formats": format_tables.fixed,
    "scale-formats": format_tables.scales,
    "scaled-formats": format_tables.scaled,
    "p3109-formats": format_tables.p3109,
    "rounding-examples": conversion_examples.rounding,
    "stochastic-examples": conversion_examples.stochastic,
    "mx-examples": conversion_examples.mx,
    "nvfp4-examples": conversion_examples.nvfp4,
    **{
        f"{topic}-examples": partial(product_examples.products, topic)
        for topic in product_examples.EXAMPLES
    },
    "causal-examples": product_examples.causal,
    "function-examples": function_examples.functions,
    "row-examples": function_examples.rows,
    "composition-examples": composition_examples.compositions,
    "wire-sizes": composition_examples.wire_sizes,
    "wire-example": composition_examples.wire_example,
    "class-table": class_tables.class_table,
    "suite-identity": traceability.suite_identity,
    "evidence-tables": traceability.evidence_tables,
    "theorems": theorems.theorems,
    "accumulator-widths": theorems.accumulator_widths,
    "bound-tightness": theorems.bound_tightness,
    "schema-table": vector_tables.schema_table,
    "operation-table": vector_tables.operation_table,
    "memh-layout": vector_tables.memh_layout,
    **{f"device-{name}": text for name, text in devices.TABLES.items()},
    "listings": listing.listings,
    "commands": interface.commands,
    "functions": interface.functions,
    "functions-in-source": interface.functions_in_source,
}
