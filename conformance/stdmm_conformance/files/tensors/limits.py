"""Size limits on text and on compressed files."""

MAX_TEXT_BYTES = 1 << 25
MAX_NUMBER_LENGTH = 2000

# Past the first size, compressed data may grow by no more than the second.
FREE_EXPANSION_BYTES = 1 << 26
MAX_EXPANSION = 100
