"""Clauses 15 and 16 in binary64, with bounds on the error.

A formula gives two ends. If both round to one code, that is the result; otherwise it is open, and
an exact method decides. The formulas are written once, for any `Vectors`. They call no mathematical
library: they need only binary64 arithmetic that rounds to nearest.

Errors are counted in u = 2^-53, relative to the value unless they are called absolute. Inputs
have at most 24 bits and lie between 2^-149 and 2^128, so nothing here overflows or is subnormal.
"""
