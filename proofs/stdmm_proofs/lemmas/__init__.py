"""What the solver is asked about each theorem."""

import importlib

# A lemma can use only those before it, so this order is what rules out circular proofs.
_IN_ORDER = (
    *("algebra", "exponents", "values", "sums", "codes", "encoding", "grid", "rounding"),
    *("rounding_laws", "scales", "exact", "blocked", "operation", "quantization", "causal"),
    *("runs", "monotonic", "changes", "blocked_laws", "block_errors", "errors"),
    *("intervals", "decisions", "ties", "roots", "functions", "rows"),
    *("packing", "ieee", "false"),
)
for _name in _IN_ORDER:
    importlib.import_module(f"{__name__}.{_name}")
