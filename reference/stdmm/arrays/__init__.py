"""Codes in arrays: dtypes, reading users' arrays, packing and `BlockScaled`."""
