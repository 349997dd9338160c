"""Where the vendors' C and Verilog sources are: in the package once installed, or in a checkout."""

import shutil
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_IS_INSTALLED = (_PACKAGE / "harness").is_dir()
HARNESS = (_PACKAGE if _IS_INSTALLED else _PACKAGE.parent) / "harness"
LIBSTDMM = _PACKAGE / "libstdmm" if _IS_INSTALLED else _PACKAGE.parents[1] / "reference" / "c"


def copy_files(sources: Iterable[Path], folder: Path) -> None:
    """Copy their contents only: an installed package's files may be read-only."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        shutil.copyfile(source, folder / source.name)


def copy_c_harness(folder: Path) -> None:
    """Write the C harness. Its `standard` gets all of libstdmm, so it builds with no options."""
    copy_files((HARNESS / "c").glob("*.[ch]"), folder)
    copy_files((HARNESS / "c" / "examples").glob("*.c"), folder / "examples")
    for source in (HARNESS / "c" / "standard", LIBSTDMM / "include", LIBSTDMM / "src"):
        copy_files(source.glob("*.[ch]"), folder / "standard")
