"""A pytest plugin that spares the tests most of the garbage collector's work.

The reference makes millions of short-lived tuples, and each full collection walks every object
that PyTorch and JAX have made.
"""

import gc

gc.set_threshold(50_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()
