"""`stdmm devices`."""

import json
from typing import Annotated

import typer

from stdmm import InputError, load_model
from stdmm.devices import catalogue
from stdmm.devices.schema import SCHEMA
from stdmm_conformance.hardware.summary import show_models


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="Models to show: names, aliases or TOML files. By default, all."),
    ] = None,
    toml: Annotated[
        bool, typer.Option("--toml", help="Print one model as a file to start your own from.")
    ] = False,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON Schema of a model's file.")
    ] = False,
) -> None:
    """Show device models, with their parameters, evidence and unconfirmed details."""
    if schema:
        if names or toml:
            raise InputError("the schema is the same for every model: give --schema alone")
        print(json.dumps(SCHEMA, indent=2))
        return
    models = [load_model(name) for name in names] if names else list(catalogue().values())
    if toml:
        if len(models) != 1:
            raise InputError("--toml prints one model: name one, as in stdmm devices h100 --toml")
        print(models[0].to_toml(), end="")
        return
    show_models(models, whole_catalogue=not names)
