"""A format or a mode that is added to the reference must not change suite 1.0."""

from importlib import import_module

from stdmm.core import formats, quantization, rounding, scaling
from stdmm_conformance.generators import families, suites

GROWING = (
    *(formats.FORMATS, formats.OPERANDS, formats.INTEGERS, formats.FLOATING_RESULTS),
    *(scaling.SCALED_FORMATS, rounding.MODES, quantization.SCALE_RULES),
)


def test_no_family_of_the_first_suite_runs_through_a_list_that_may_grow():
    names = [x for x in suites.family_names() if suites.family_path(x).parent.name == "1.0"]
    assert "conversion" in names
    for name in names:
        held = vars(import_module(f"{families.__name__}.{name}"))
        assert [key for key, x in held.items() if any(x is y for y in GROWING)] == [], name
