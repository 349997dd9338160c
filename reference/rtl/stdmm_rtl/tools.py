"""Running Verilator, the compiler and Yosys, and keeping what they make."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from stdmm import InputError
from stdmm.files import write_atomically

_DEBIAN_PACKAGES = {"verilator": "verilator", "c++": "g++", "yosys": "yosys", "yosys-abc": "yosys"}


def run(tool: str, *arguments: str | Path, folder: Path | None = None) -> str:
    """The tool's standard output."""
    if shutil.which(tool) is None:
        raise InputError(
            f"{tool} is not installed, or not on PATH: "
            f"on Debian or Ubuntu, run apt-get install {_DEBIAN_PACKAGES[tool]}"
        )
    done = subprocess.run(
        [tool, *map(str, arguments)], cwd=folder, capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        said = " ".join((done.stderr or done.stdout).split())[:600]
        raise InputError(f"{tool} failed with status {done.returncode}: {said}")
    return done.stdout


@cache
def version(tool: str) -> str:
    """The first line of what the tool says of itself."""
    return run(tool, "-V" if tool == "yosys" else "--version").partition("\n")[0].strip()


def digest(*texts: str) -> str:
    """A short name for these texts."""
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:24]


def cached(name: str, make: Callable[[Path], Path]) -> Path:
    """A file in the user's cache. If it is absent, `make` writes it in a scratch folder."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = home.absolute() / "stdmm" / "rtl" / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make the cache folder {path.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you may write to"
        ) from None
    if not path.exists():
        with tempfile.TemporaryDirectory(prefix="stdmm-rtl-") as scratch:
            write_atomically(path, make(Path(scratch)).read_bytes())
    return path
