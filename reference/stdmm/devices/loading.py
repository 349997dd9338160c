"""Finding a model by name, alias or path."""

import os
import tomllib
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from types import MappingProxyType

from stdmm.core.errors import InputError
from stdmm.core.operation import PROFILES
from stdmm.devices.model import Model
from stdmm.devices.names import generation_of, respelling
from stdmm.files import decode_text

CATALOGUE_FOLDER = Path(__file__).with_name("catalogue")
MAX_FILE_BYTES = 1 << 18


@cache
def catalogue() -> Mapping[str, Model]:
    """Every shipped model, by name. The tests hold them to the schema, so loading need not."""
    paths = sorted(CATALOGUE_FOLDER.glob("*.toml"), key=lambda path: path.stem)
    models = [Model.from_dict(tomllib.loads(p.read_text("utf-8")), checked=True) for p in paths]
    return MappingProxyType({model.name: model for model in models})


@cache
def _by_any_name() -> dict[str, Model]:
    return {name: model for model in catalogue().values() for name in (model.name, *model.aliases)}


def named_model(name: str) -> Model:
    """The catalogue's entry with this name or alias, or for this product, in any letter case."""
    key = name.strip().lower()
    if key in _by_any_name():
        return _by_any_name()[key]
    if key in PROFILES:
        raise InputError(f"{key} is a profile, not a device model: `stdmm devices` lists those")
    if generation := generation_of(key):
        if generation in catalogue():
            return catalogue()[generation]
        raise InputError(
            f"{name!r:.100} is {generation}, which has no model, and another generation's would "
            "give other bits: `stdmm identify` can infer one from the device"
        )
    close = respelling(key, [*PROFILES, *_by_any_name()])
    raise InputError(
        f"unknown arithmetic {name!r:.100}{f' (did you mean {close}?)' if close else ''}: the "
        "profiles are exact and blocked, `stdmm devices` lists the device models, and the path "
        "of your own ends in .toml"
    )


@lru_cache(maxsize=32)
def _parse(data: bytes) -> Model:
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"it is over the limit of {MAX_FILE_BYTES >> 10} KiB: check the path")
    text = decode_text(data, "it")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid TOML ({error}): correct it there") from None
    return Model.from_dict(document)


def _read(path: str | os.PathLike[str]) -> Model:
    try:
        with Path(path).expanduser().open("rb") as stream:
            return _parse(stream.read(MAX_FILE_BYTES + 1))
    except InputError as error:
        raise InputError(f"cannot load the model {path}: {error}") from None
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot load the model {path}: {cause}. Check the path") from None


def load_model(source: str | os.PathLike[str] | Model) -> Model:
    """A device model, to pass to `matmul` as `arithmetic`.

    Args:
        source: a catalogue name such as "nvidia-hopper", a product or an architecture such as
            "h100", "RTX 3080", "sm_89" or "gfx942", or the path of a TOML file. A string is a path
            if it has a folder in it or ends in ".toml".

    Raises:
        InputError: there is no such model, or the file does not describe one.
    """
    if isinstance(source, Model):
        return source
    if isinstance(source, os.PathLike):
        return _read(source)
    if not isinstance(source, str):
        raise InputError(f"{source!r:.100} is no arithmetic: give a name, a path or a loaded model")
    is_path = source.lower().endswith(".toml") or "/" in source or os.sep in source
    return _read(source) if is_path else named_model(source)
