"""Adds this folder's directives, roles and hooks to Sphinx."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from spec._ext import computed, devices, interface, markings, mathml, traceability, vector_tables
from spec._ext.class_tables import class_table
from spec._ext.column_widths import fit_tables
from spec._ext.diagram import Diagram
from spec._ext.listing import listing
from spec._ext.markdown import choosing, from_function
from spec._ext.references import LabelRole
from spec._ext.requirement import RequirementDirective, check_definitions

DIRECTIVES = {
    "class-table": from_function(class_table, required=1, optional=1),
    "commands": from_function(interface.commands),
    "computed": choosing(computed.TEXTS),
    "devices": choosing(devices.TABLES),
    "diagram": Diagram,
    "evidence-tables": traceability.EvidenceTables,
    "functions": from_function(interface.functions, required=1),
    "informative": markings.Informative,
    "listing": from_function(listing, required=1),
    "memh-layout": from_function(vector_tables.memh_layout),
    "operation-table": from_function(vector_tables.operation_table, required=1),
    "requirement": RequirementDirective,
    "schema-table": from_function(vector_tables.schema_table, required=1, optional=4),
    "suite-identity": from_function(traceability.suite_identity),
}


def setup(app: Sphinx) -> ExtensionMetadata:
    for name, directive in DIRECTIVES.items():
        app.add_directive(name, directive)
    app.add_role("req", LabelRole("req", "{}"))
    app.add_role("cite", LabelRole("cite", "[{}]"))
    app.add_latex_package("tikz")
    app.add_html_math_renderer("mathml", (mathml.visit_inline, None), (mathml.visit_display, None))
    app.connect("source-read", markings.letter_annex)
    app.connect("env-check-consistency", check_definitions)
    app.connect("doctree-resolved", fit_tables)
    return {"parallel_read_safe": True}
