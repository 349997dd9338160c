"""Writing a folder in one step."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stdmm import InputError


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft to fill, which then takes this name, so that the folder is either whole or absent."""
    target = folder.resolve()
    if target == Path.cwd() or (target.exists() and (not target.is_dir() or any(target.iterdir()))):
        raise InputError(f"{folder} is in use, and nothing is overwritten: name a new folder")
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        draft.mkdir(parents=True)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"cannot write {folder}: {error.strerror}. Name a place that you may write to"
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
