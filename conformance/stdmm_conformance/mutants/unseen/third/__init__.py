"""The third set of unseen faults."""
