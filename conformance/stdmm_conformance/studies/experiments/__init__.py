"""The manual's experiments. Each is a module with a function `run(bench) -> Result`."""

STUDIES = (
    "mismatch",
    "case",
    "remedies",
    "prediction",
    "distillation",
    "training",
    "leakage",
    "invariance",
)
