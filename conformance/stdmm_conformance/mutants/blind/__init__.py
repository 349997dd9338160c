"""A second set of faults, model-written from the standard's text without sight of the vectors."""
