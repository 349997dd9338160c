"""The implementations under test. `isolation.open_target` opens one by its name."""
