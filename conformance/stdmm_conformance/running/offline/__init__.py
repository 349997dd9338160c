"""Bundles of questions for machines that cannot run the suite, and the results that return."""
