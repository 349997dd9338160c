"""What the arithmetic does to a language model: mismatch, leakage and the experiments."""
