"""`make lab`: every check that needs a GPU, in one run that leaves one archive.

This package imports only the standard library, so that a missing package fails a step and is
recorded, like any other fault of the machine.
"""
