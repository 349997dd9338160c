"""The eighth set of unseen faults."""
