"""What computes a checked request: the reference, or a faster engine with the same bits."""
