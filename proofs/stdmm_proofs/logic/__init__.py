"""The rules of proof: using a lemma, induction, loops, and calls of a proved function."""
