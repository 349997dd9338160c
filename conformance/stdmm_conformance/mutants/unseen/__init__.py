"""Sets of faults, each model-written from the standard's text without sight of the vectors.

Every module in a set's folder declares its faults through `places`, as it is imported.
"""
