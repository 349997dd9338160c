"""How far two arithmetics, or two machines, move a language model."""
