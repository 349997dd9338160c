"""PyTorch's inexact operations, each written as a composition of the standard's.

These compositions and gradients are the definition: docs/reference/pytorch-routes.md states them,
and the published fingerprints pin them. Importing this package fills the table.
"""

from stdmm.torch.routes import (
    activations,
    arithmetic,
    attention,
    losses,
    norms,
    pooling,
    reductions,
    sampling,
    scatters,
)

__all__ = [
    "activations",
    "arithmetic",
    "attention",
    "losses",
    "norms",
    "pooling",
    "reductions",
    "sampling",
    "scatters",
]
