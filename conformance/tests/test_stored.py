"""Every version of every stored format has a sample in stored/, and some test opens each sample."""

import json
import re
import tomllib
from pathlib import Path

from stdmm.arrays import scaled_file
from stdmm.arrays.safetensors_file import read_metadata
from stdmm.devices import schema as device_schema
from stdmm_conformance.files import documents
from stdmm_conformance.files.harness import LIBSTDMM
from stdmm_conformance.hardware import captures
from stdmm_conformance.kit import steps
from stdmm_conformance.running import aimed
from stdmm_conformance.running.offline import memh_layout, tensors
from stdmm_conformance.targets import protocol

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).with_name("stored")

# The formats that have no JSON Schema to list their versions, by the module that has them.
WITHOUT_A_SCHEMA = {
    aimed: ("aimed", aimed.VERSION),
    captures: ("capture", captures.VERSION),
    device_schema: ("device-model", device_schema.VERSION),
    memh_layout: ("memh", memh_layout.VERSIONS[-1]),
    protocol: ("protocol", protocol.VERSION),
    scaled_file: (scaled_file.KIND, int(scaled_file.VERSION)),
    steps: ("steps", steps.VERSION),
    tensors: (tensors.KIND, tensors.VERSION),
}
MARKS = {
    "capture": r"# version: (\d+)",
    "coverage": r"# stdmm coverage (\d+)",
    "memh": r"localparam int STDMM_VERSION = (\d+);",
    "protocol": r"stdmm (\d+)",
    "steps": r"// stdmm steps (\d+) .*",
}


def kinds_with_a_schema():
    return [name for name, x in documents.schemas().items() if "version" in x.get("properties", ())]


def versions_stated_in(path):
    if path.suffix == ".toml":
        yield "device-model", tomllib.loads(path.read_text())["version"]
    elif path.suffix in (".json", ".safetensors"):
        head = json.loads(path.read_text()) if path.suffix == ".json" else read_metadata(path)
        if "stdmm" in head:
            yield head["stdmm"], int(head["version"])
        if "aimed" in head:
            yield "aimed", head["aimed"]
    else:
        for kind, mark in MARKS.items():
            yield from ((kind, int(x)) for x in re.findall(f"(?m)^{mark}$", path.read_text()))


def test_the_samples_are_of_just_the_versions_that_are_read():
    read = {(kind, x) for kind in kinds_with_a_schema() for x in documents.versions(kind)}
    read |= {(kind, x + 1) for kind, latest in WITHOUT_A_SCHEMA.values() for x in range(latest)}
    package = (LIBSTDMM / "dpi" / "stdmm_pkg.sv").read_text()
    read |= {("coverage", x + 1) for x in range(int(re.search(MARKS["coverage"], package)[1]))}
    sampled = {
        x for path in STORED.rglob("*.*") if path.is_file() for x in versions_stated_in(path)
    }
    assert sampled == read


def test_no_module_has_a_format_that_is_not_listed():
    """The proofs are left out: their data are read only by the release that wrote them."""
    listed = {Path(module.__file__) for module in WITHOUT_A_SCHEMA}
    for package in ("reference/stdmm", "conformance/stdmm_conformance"):
        for path in (ROOT / package).rglob("*.py"):
            if found := re.search(r'(?m)^(?:KIND, )?VERSIONS? = (?:"(.+?)",)?', path.read_text()):
                assert path in listed or found[1] in kinds_with_a_schema(), path


def test_some_test_names_each_sample():
    tests = "".join(path.read_text() for path in ROOT.glob("*/tests/**/test_*.py"))
    for name in (path.name for path in STORED.iterdir()):
        assert name in tests or re.sub(r"\d+", "{version}", name) in tests, name
