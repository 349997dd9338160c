"""The fourth set of unseen faults."""
