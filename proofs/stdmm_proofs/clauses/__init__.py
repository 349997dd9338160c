"""Clauses 2 to 12 of the standard, stated for the solver. Nothing here imports `stdmm`.

Each definition is written from the text, on real numbers, with the text's own constants.
"""
