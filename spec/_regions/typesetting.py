"""Sets the mathematics and the format names in plain text that the code also prints."""

import re

from stdmm.core.formats import FORMATS

_SYMBOLS = {"alpha": r"\alpha", "beta": r"\beta", "eps": r"\varepsilon", "amax": r"\mathit{amax}"}
_PARTS = re.compile(
    r"(?P<done>`[^`]*`|\$[^$]*\$)"
    rf"|(?<![\w'.-])(?:(?P<format>{'|'.join(FORMATS)})"
    r"|(?P<base>\d+)\^(?P<power>-?\d+)"
    rf"|(?P<symbol>{'|'.join(_SYMBOLS)})"
    # The letter a is a variable only where it cannot be the article.
    r"|(?P<plain>[B-HJ-Zb-z](?: = \d+)?|a(?= (?:and|or) b\b)|A(?='s)|[+-]0))(?![\w-]|\.\w)"
)


def _set(match: re.Match[str]) -> str:
    if match["format"]:
        return f"`{match[0]}`"
    if match["base"]:
        return f"${match['base']}^{{{match['power']}}}$"
    return match["done"] or f"${_SYMBOLS.get(match[0], match[0])}$"


def typeset(text: str) -> str:
    """Code spans and formulas are kept, but for `\\,`, which a git host shows as a comma."""
    return _PARTS.sub(_set, text).replace(r" \, ", " ").replace("` - 1", "` − 1")
