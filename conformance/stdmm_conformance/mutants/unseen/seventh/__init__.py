"""The seventh set of unseen faults."""
