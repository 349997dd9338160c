"""One module for each operation, or for a family that one factory makes."""
