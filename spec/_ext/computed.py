"""The texts of `{computed} NAME`: tables and examples that the reference works out."""

from collections.abc import Callable
from functools import partial

from spec._ext import (
    composition_examples,
    conversion_examples,
    format_tables,
    function_examples,
    product_examples,
)

TEXTS: dict[str, Callable[[], str]] = {
    "floating-formats": format_tables.floating,
    "fixed-formats": format_tables.fixed,
    "scale-formats": format_tables.scales,
    "scaled-formats": format_tables.scaled,
    "p3109-formats": format_tables.p3109,
    "rounding-examples": conversion_examples.rounding,
    "stochastic-examples": conversion_examples.stochastic,
    "mx-examples": conversion_examples.mx,
    "nvfp4-examples": conversion_examples.nvfp4,
    "causal-examples": product_examples.causal,
    "function-examples": function_examples.functions,
    "row-examples": function_examples.rows,
    "composition-examples": composition_examples.compositions,
    "wire-sizes": composition_examples.wire_sizes,
    "wire-example": composition_examples.wire_example,
    **{
        f"{topic}-examples": partial(product_examples.products, topic)
        for topic in product_examples.EXAMPLES
    },
}
