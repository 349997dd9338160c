"""The fifth set of unseen faults."""
