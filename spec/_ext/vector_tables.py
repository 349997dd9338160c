"""The tables of the annex on vectors, from the schemas and the code that define the formats."""

from collections.abc import Iterator, Mapping
from typing import Any

from sphinx.application import Sphinx

from spec._ext.markdown import MarkdownDirective
from stdmm_conformance.files.documents import schema
from stdmm_conformance.files.markdown import table
from stdmm_conformance.running.offline import memh_layout


def _codes(values: Any) -> str:
    return ", ".join(f"`{value}`" for value in values)


def _entries(node: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key of an object, and what it holds."""
    for key, entry in node["properties"].items():
        text = entry["description"]
        if "const" in entry:
            text += f" It is `{entry['const']}`."
        if "enum" in entry:
            text += f" One of {_codes(entry['enum'])}."
        yield f"`{key}`", text if key in node.get("required", ()) else f"Optional. {text}"


class SchemaTable(MarkdownDirective):
    """The keys of one object. The arguments are a schema's name, and a path of keys in it."""

    required_arguments, optional_arguments = 1, 4

    def markdown(self) -> str:
        node = schema(self.arguments[0])
        for key in self.arguments[1:]:
            node = node[key]
        return table(("Key", "Meaning"), _entries(node))


class OperationTable(MarkdownDirective):
    """The attributes, inputs and outputs of the named operation."""

    required_arguments = 1

    def markdown(self) -> str:
        parts = schema("vectors")["$defs"][self.arguments[0]]["properties"]
        rows = [(part, *entry) for part, node in parts.items() for entry in _entries(node)]
        return table(("In", "Key", "Meaning"), rows)


class MemhLayout(MarkdownDirective):
    """The words of a record of `cases.memh`, and the numbers that stand for names."""

    def markdown(self) -> str:
        fields = [
            (place, f"`STDMM_{name.upper()}`", text)
            for place, (name, text) in enumerate(memh_layout.FIELDS.items())
        ]
        inputs = ", ".join(
            f"`STDMM_IN_{name.upper()}` {place}" for name, place in memh_layout.INPUTS.items()
        )
        parts = _codes(f"STDMM_{part.upper()}" for part in memh_layout.INPUT_PARTS)
        names = [
            (f"`STDMM_{kind.upper()}_`", _codes(choices))
            for kind, choices in memh_layout.CHOICES.items()
        ]
        return (
            f"{table(('Word', 'Name', 'Meaning'), fields)}\n"
            f"Each input then has four words, at the offsets {parts}, from: {inputs}. "
            f"A record has {memh_layout.RECORD} words. Names are numbered from 1, in this order:"
            f"\n\n{table(('Prefix', 'Names'), names)}"
        )


def setup(app: Sphinx) -> dict[str, Any]:
    """Add the directives."""
    app.add_directive("schema-table", SchemaTable)
    app.add_directive("operation-table", OperationTable)
    app.add_directive("memh-layout", MemhLayout)
    return {"parallel_read_safe": True}
