"""`stdmm fingerprint`."""

from typing import Annotated

import typer

from stdmm import InputError
from stdmm.arrays.arguments import choice
from stdmm.arrays.reading import resolve_format
from stdmm_conformance.studies.fingerprints import DTYPES, LANGUAGE_MODELS, NAMES
from stdmm_conformance.system.extras import require_extra
from stdmm_conformance.system.status import PASSED, WRONG


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help=f"{', '.join(NAMES)}. By default only training, which downloads nothing.",
        ),
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="binary32 or bfloat16. By default, both.")
    ] = None,
    engine: Annotated[str, typer.Option(metavar="NAME", help="auto or torch.")] = "auto",
    device: Annotated[str, typer.Option(metavar="NAME", help="Such as cuda.")] = "cpu",
    ranks: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=0,
            max=8,
            help="Also divide each language model between N CPU processes.",
        ),
    ] = 0,
) -> None:
    """Check that whole models get the published bits on this machine.

    It exits with 1 if a fingerprint differs.
    """
    chosen = list(dict.fromkeys(choice(name, NAMES, "the model") for name in names or NAMES[:1]))
    formats = (
        [choice(resolve_format(dtype, "--dtype").name, DTYPES, "--dtype")] if dtype else DTYPES
    )
    engine = choice(engine, ("auto", "torch"), "--engine")
    if ranks and not set(chosen) & set(LANGUAGE_MODELS):
        raise InputError(f"--ranks is for language models: name {' or '.join(LANGUAGE_MODELS)}")
    needed = ("torch",) if chosen == ["training"] else ("torch", "transformers")
    require_extra("torch", "stdmm fingerprint", *needed)
    from stdmm_conformance.studies.fingerprints.comparing import fingerprints

    differing = 0
    for name in chosen:
        for format in formats:
            for way, sha256, is_published in fingerprints(name, format, engine, device, ranks):
                differing += not is_published
                verdict = "as published" if is_published else "DIFFERS"
                print(f"{sha256}  {verdict}: {name}, {format}, {way}", flush=True)
    raise typer.Exit(WRONG if differing else PASSED)
