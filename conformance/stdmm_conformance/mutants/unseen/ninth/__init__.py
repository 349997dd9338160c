"""The ninth set of unseen faults."""
