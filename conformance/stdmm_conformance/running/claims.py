"""What is claimed for a target: on the command line, or in a capability file."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import stdmm
from stdmm import InputError
from stdmm.devices import Model
from stdmm_conformance.files import documents
from stdmm_conformance.suite.selection import Selection, select

MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Claim:
    """`model` is the TOML text of the device's disclosed model, so that results carry it whole."""

    selection: Selection
    implementation: str = ""
    model: str | None = None


def model_from_text(text: str) -> Model:
    """The model that a claim or a results file carries."""
    try:
        return Model.from_dict(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"the disclosed model is not valid ({error}): run the suite again"
        ) from None


def read_claim(
    level: str = "default",
    profile: str | None = None,
    classes: list[str] | None = None,
    case_ids: list[str] | None = None,
    capabilities: Path | None = None,
    disclosed: str | None = None,
) -> Claim:
    """The options of a command, with the capability file that they name."""
    if capabilities is None:
        model = None if disclosed is None else stdmm.load_model(disclosed).to_toml()
        return Claim(select(level, profile, classes, None, case_ids), "", model)
    if classes:
        raise InputError("the capability file names the classes: leave out --class")
    stated = documents.load(capabilities, "capabilities", MAX_BYTES)
    source = disclosed or stated.get("model")
    if disclosed is None and source is not None and source.lower().endswith(".toml"):
        source = capabilities.parent / source
    try:
        selection = select(level, profile, stated["classes"], stated.get("further"), case_ids)
    except InputError as error:
        raise InputError(f"{capabilities}: {error}") from None
    model = None if source is None else stdmm.load_model(source).to_toml()
    return Claim(selection, stated["implementation"], model)
