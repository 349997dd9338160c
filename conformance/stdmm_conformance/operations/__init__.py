"""The operations of the standard. Each module of `records` registers one, or a family."""

import importlib
import pkgutil

from stdmm_conformance.files import documents
from stdmm_conformance.operations import records
from stdmm_conformance.operations.schema import operations_schema

for _module in pkgutil.iter_modules(records.__path__):
    importlib.import_module(f"{records.__name__}.{_module.name}")

documents.DERIVED_SCHEMAS["operations"] = operations_schema
