"""Putting cases to a target, and judging what comes back."""
