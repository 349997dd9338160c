"""Finding out what arithmetic a black box does.

candidates            the arithmetics that may explain a target, and what they compute
places                whether a result depends on its place in D
blackbox, checking    asking the target, and checking candidates on fresh inputs
neighbours            inputs that tell a candidate from those a change or two away
separating, shipped   inputs on which two arithmetics differ, and those stored for the catalogue
layout, summation     which products are added together, and in what order
moves, fitting        the search for all other parameters
procedure, report     the whole procedure, and its findings in words
live, offline         the commands for a target that can be asked, and for recorded results
recordings            recorded results, and how each known arithmetic fares on them
habits, surroundings  what libraries do around an instruction, and which of it the results show
contrast              the command that separates two named arithmetics
benchmark             how often all this is right
"""
