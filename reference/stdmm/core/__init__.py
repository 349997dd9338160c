"""The executable standard: integers and the standard library only, one element at a time.

Read it beside the text, in this order:

    values, formats, encoding    clauses 2, 3 and 8
    rounding                     clause 4
    operands, operation          clauses 5, 9 and 10
    exact, blocked               clauses 6 and 7
    quantization, causal         clauses 11 and 12
    intervals, series, functions clause 15
    rows                         clause 16

Each docstring names its clause and its requirements. The proofs run these same functions on
symbolic integers, so they stay small and pure, and never use a number as a key or an index.
"""

STANDARD_VERSION = "1.1"
