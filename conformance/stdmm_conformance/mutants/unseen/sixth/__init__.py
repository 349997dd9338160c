"""The sixth set of unseen faults."""
