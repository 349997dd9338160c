"""What a user says about how a text file is laid out."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stdmm import InputError
from stdmm.arrays.arguments import choice
from stdmm_conformance.files.terminal import tell

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


@dataclass(frozen=True)
class Hints:
    """How a text file is laid out. The reader works out whatever is None."""

    separator: str | None = None
    cells: str | None = None
    skip: tuple[int, int] | None = None
    shape: tuple[int, int] | None = None
    on_rounding: Callable[[str, str], None] = tell
    """Is given the source and a sentence, if a number had to be rounded."""


def _separator(text: str, flag: str) -> str:
    names = {mark: name for name, mark in SEPARATORS.items()} | {"\\t": "tab"}
    return SEPARATORS[choice(names.get(text, text), tuple(SEPARATORS), flag)]


def _pair(text: str, flag: str) -> tuple[int, int]:
    match = re.fullmatch(r" *([0-9]{1,9}) *[,x] *([0-9]{1,9}) *", text)
    if match is None or (flag == "--shape" and 0 in map(int, match.groups())):
        raise InputError(f"{flag} is {text!r:.40}: give rows and columns, as in {flag} 1,1")
    return int(match[1]), int(match[2])


_PARSERS: dict[str, Callable[[str, str], Any]] = {
    "separator": _separator,
    "cells": lambda text, flag: choice(text, ("values", "encodings"), flag),
    "skip": _pair,
    "shape": _pair,
}


def hints_for(files: Sequence[str], typed: Mapping[str, Any]) -> dict[str, Hints]:
    """The hints for each of a command's text files. A flag's FILE=VALUE overrides its VALUE."""
    found: dict[str, dict[str, Any]] = {file: {} for file in files}
    for name, parse in _PARSERS.items():
        for given in sorted(typed[name] or (), key=lambda given: "=" in given):
            file, _, value = given.rpartition("=")
            meant = [x for x in files if not file or os.path.abspath(x) == os.path.abspath(file)]
            if not meant:
                raise InputError(
                    f"--{name} {given:.200} is for no text file that this command reads: "
                    "name one of them, or leave it out"
                )
            for x in meant:
                found[x][name] = parse(value, f"--{name}")
    return {file: Hints(**stated) for file, stated in found.items()}
