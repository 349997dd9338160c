"""The public functions. Each checks its arguments, and hands them to an engine."""
