"""Why a run failed: each kind of failure, shrunk, with its likely cause."""
