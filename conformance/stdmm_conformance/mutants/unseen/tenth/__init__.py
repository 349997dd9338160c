"""The tenth set of unseen faults."""
