"""The kit for a verification team.

folder   what goes where
models   device models, as libstdmm's data
steps    cases at an instruction's own shape
files/   what is copied as it is: the guide, the Makefile, the block and the examples
"""
