"""The second set of unseen faults."""
