"""Rendering the web pages, which all extend templates/base.html."""

from stdmm_conformance.files.text import printable


def render(template: str, **values: object) -> str:
    """Fill a template, named by its path in this package. Every value is escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("stdmm_conformance", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"number": "{:,}".format, "printable": printable}
    return templates.get_template(template).render(values)
