"""The operators that are left to PyTorch, as their results are the same on every back end.

So is any operator that is not random, and whose inputs and results are integers or truths.
The bits of a NaN, and which zero a minimum or maximum picks, may still differ.
"""

from functools import cache
from typing import Any

import torch

_MOVING = """
    _to_copy _unsafe_view _unsafe_index _local_scalar_dense _reshape_alias alias as_strided
    as_strided_scatter cat clone constant_pad_nd copy detach diag_embed diagonal_backward
    diagonal_copy diagonal_scatter embedding empty empty_like empty_permuted empty_strided eye fill
    flip full full_like gather im2col index index_copy index_fill index_select lift_fresh
    lift_fresh_copy masked_fill masked_scatter masked_scatter_backward masked_select new_empty
    new_empty_strided new_full new_ones new_zeros ones ones_like pixel_shuffle pixel_unshuffle
    record_stream reflection_pad1d reflection_pad2d reflection_pad3d repeat replication_pad1d
    replication_pad2d replication_pad3d resize roll rot90 scalar_tensor select_backward
    select_scatter set slice_backward slice_scatter split_with_sizes_copy squeeze stack t take
    transpose tril triu unsafe_split unsafe_split_with_sizes unsqueeze where zero zeros zeros_like
    _pin_memory
"""
_COMPARING = """
    _assert_async _is_all_true _is_any_true _unique2 all amax amin aminmax any argmax argmin
    bucketize clamp clamp_max clamp_min count_nonzero eq equal ge gt hardtanh hardtanh_backward isin
    isinf isnan isneginf isposinf is_same_size le logical_and logical_not logical_or logical_xor lt
    max maximum max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool2d
    adaptive_max_pool3d min minimum nan_to_num ne nonzero relu searchsorted signbit threshold
    threshold_backward unique_consecutive _has_compatible_shallow_copy_type
    _nested_tensor_from_mask_left_aligned
"""
# Not fmod: at a huge quotient, PyTorch's vector code gives NaN and its scalar code does not.
_EXACT = "ceil copysign floor frac frexp neg nextafter sign trunc"
_NAMES = frozenset(f"{_MOVING} {_COMPARING} {_EXACT}".split())
_COPYING = "_indices _to_copy _values alias clone detach indices values"
_IN_ANY_LAYOUT = frozenset(_COPYING.split())
_ACROSS_RANKS = ("c10d", "_c10d_functional", "_c10d_functional_autograd")


_METHODS = "__getitem__ contiguous expand float neg reshape split to transpose unsqueeze view"
_SUMS_AND_PRODUCTS = {torch.Tensor.add, torch.Tensor.sub, torch.Tensor.mul}
CALLS = {torch.cat, *_SUMS_AND_PRODUCTS, *(getattr(torch.Tensor, x) for x in _METHODS.split())}
"""The commonest calls."""
_FIELDS = "dtype is_nested layout ndim requires_grad shape"
ATTRIBUTES = {getattr(torch.Tensor, x).__get__ for x in _FIELDS.split()}
"""The commonest of those that compute nothing."""


def is_fixed_call(func: Any, args: Any, kwargs: Any) -> bool:
    """Whether one of `CALLS`, on dense tensors, needs no closer look."""
    if func not in _SUMS_AND_PRODUCTS:
        return True
    if len(args) != 2 or kwargs:
        return False
    dtype = args[0].dtype
    if isinstance(args[1], torch.Tensor):
        return args[1].dtype == dtype and dtype.is_floating_point
    return dtype == torch.float32 and type(args[1]) in (int, float)


@cache
def is_fixed(func: Any) -> bool:
    """Whether that holds for dense floating tensors. Sums across ranks are ruled out apart."""
    if func.namespace != "aten":
        return func.namespace in ("prim", "profiler", *_ACROSS_RANKS)
    name = func.overloadpacket.__name__.removesuffix("_")
    return func.is_view or name in _NAMES or (name == "round" and "decimals" not in func.__name__)


def is_fixed_in_any_layout(func: Any) -> bool:
    """The same for other tensors.

    A sparse one may name a place twice, and even `relu` or `select` then adds those values up.
    """
    is_kept = func.namespace != "aten" or func.overloadpacket.__name__ in _IN_ANY_LAYOUT
    return is_kept and is_fixed(func)


def is_never_fixed(func: Any) -> bool:
    """Whether even its integer results may differ: it is random, or truncates powers."""
    is_random = torch.Tag.nondeterministic_seeded in func.tags
    return is_random or func.overloadpacket is torch.ops.aten.logspace
