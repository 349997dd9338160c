"""The lists that suite 1.0 runs through. The reference's own may grow, and these never do."""

from stdmm.core.formats import Format, format_named
from stdmm.core.scaling import scaled_format_named


def _formats(names: str) -> tuple[Format, ...]:
    return tuple(map(format_named, names.split()))


INTEGERS = _formats("int8 uint8 int4 uint4")
FLOATING_RESULTS = _formats("binary64 binary32 binary16 bfloat16 e5m2 e4m3 e5m2fnuz e4m3fnuz")
OPERANDS = (
    *_formats("binary64 binary32 tf32 binary16 bfloat16 e5m2 e4m3 e5m2fnuz e4m3fnuz"),
    *_formats("e3m2 e2m3 e2m1 mxint8-element"),
    *INTEGERS,
)
FORMATS = {format.name: format for format in (*OPERANDS, *_formats("int32 e8m0 ue4m3"))}
_SCALED = "mxfp8-e4m3", "mxfp8-e5m2", "mxfp6-e3m2", "mxfp6-e2m3", "mxfp4", "mxint8", "nvfp4"
SCALED_FORMATS = {name: scaled_format_named(name) for name in _SCALED}
MODES = "rne", "rna", "rtz", "rup", "rdn", "rto"
SCALE_RULES = "floor", "ceil", "even", "rceil"
