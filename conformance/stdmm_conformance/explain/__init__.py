"""One element of a product, step by step: as data, and as lines of plain text."""

from stdmm_conformance.explain.comparison import first_parting, render_comparison
from stdmm_conformance.explain.rendering import render
from stdmm_conformance.explain.tracing import trace_element

__all__ = ["first_parting", "render", "render_comparison", "trace_element"]
