"""The eleventh set of unseen faults."""
