"""The line protocol between the runner and a target, as the annex on vectors specifies it."""

VERSION = 1
GREETING = f"stdmm {VERSION}\n"
