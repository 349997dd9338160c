"""The `requirement` directive, and the check that the text defines each requirement once."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import ExtensionError
from sphinx.util.docutils import SphinxDirective

from spec._ext.markdown import parse_markdown
from spec._ext.traceability import evidence_line
from stdmm_conformance.suite.requirements import REQUIREMENTS


class RequirementDirective(SphinxDirective):
    """A box with the anchor req-ID, the requirement's text, and links to the evidence for it."""

    required_arguments = 1
    has_content = True

    def run(self) -> list[nodes.Node]:
        identifier = self.arguments[0]
        self.env.note_reread()
        self.env.metadata[self.env.docname].setdefault("requirements", []).append(identifier)
        if identifier not in REQUIREMENTS:
            return []
        self.assert_has_content()
        label = f"req-{identifier.lower()}"
        anchor = nodes.target(ids=[label], names=[label])
        self.state.document.note_explicit_target(anchor)
        title = nodes.title(text=f"{identifier}: {REQUIREMENTS[identifier].title}")
        box = nodes.admonition("", title, classes=["requirement"])
        box += self.parse_content_to_nodes()
        if evidence := evidence_line(identifier):
            box += nodes.container("", *parse_markdown(self, evidence), classes=["evidence"])
        return [anchor, box]


def faults(defined: Sequence[tuple[str, str]]) -> Iterator[str]:
    """How these pairs of an identifier and its page differ from the list of requirements."""
    for identifier, page in defined:
        if identifier not in REQUIREMENTS:
            yield f"{page} defines {identifier}, which requirements.py does not list"
    for identifier, requirement in REQUIREMENTS.items():
        pages = [page for name, page in defined if name == identifier]
        if len(pages) != 1:
            yield f"{identifier} is defined {len(pages)} times, and has to be defined once"
        elif not PurePosixPath(pages[0]).name.startswith(f"{requirement.clause:02}-"):
            yield f"{identifier} belongs in clause {requirement.clause}, but is in {pages[0]}"


def check_definitions(app: Sphinx, env: BuildEnvironment) -> None:
    defined = [
        (identifier, page)
        for page, metadata in env.metadata.items()
        for identifier in metadata.get("requirements", [])
    ]
    if found := list(faults(defined)):
        raise ExtensionError("\n".join(found))
