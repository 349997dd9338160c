"""The first set of unseen faults."""
