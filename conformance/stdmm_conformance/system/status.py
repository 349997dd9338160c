"""The exit status of every command."""

PASSED, WRONG, NOT_CHECKED = 0, 1, 2
