"""The options that say how a text file is laid out, for every command that reads tensors."""

from typing import Annotated, Any

import typer


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=f"[FILE=]{metavar}", help=f"Text files: {text}")


Separator = Annotated[list[str] | None, _option("NAME", "comma, semicolon, tab, bar or space.")]
Cells = Annotated[list[str] | None, _option("KIND", "values, or encodings in bare hex.")]
Skip = Annotated[list[str] | None, _option("R,C", "leave out R lines and C columns of labels.")]
Shape = Annotated[list[str] | None, _option("R,C", "fill R rows of C, in the order written.")]
