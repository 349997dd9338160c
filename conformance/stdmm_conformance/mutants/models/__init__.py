"""A right implementation of each operation, in steps that a fault can replace."""
