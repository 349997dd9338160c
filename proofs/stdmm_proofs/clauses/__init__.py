"""Clauses 2 to 12, and parts of 15 and 16, stated for the solver. Nothing here imports `stdmm`.

Each definition is written from the text, on real numbers, with the text's own constants.
"""
