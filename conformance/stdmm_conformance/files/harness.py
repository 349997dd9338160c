"""Where the vendors' harnesses are: inside the package once installed, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
HARNESS = _PACKAGE / "harness" if (_PACKAGE / "harness").is_dir() else _PACKAGE.parent / "harness"
