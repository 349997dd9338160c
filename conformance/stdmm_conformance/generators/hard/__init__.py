"""Kinds of hard data, each a function of a random stream. Suite 1.1 and soak runs share them."""
