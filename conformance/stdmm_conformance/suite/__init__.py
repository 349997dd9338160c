"""The published suites: their files, their classes, and choosing cases from them."""
