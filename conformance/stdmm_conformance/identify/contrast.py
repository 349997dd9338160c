"""Setting two named arithmetics against each other, format by format."""

from stdmm_conformance.files.terminal import wrapped
from stdmm_conformance.hardware.setting import ACCUMULATORS, Setting, every_setting
from stdmm_conformance.identify import report, shipped
from stdmm_conformance.identify.candidates import arithmetic_of, result_of, source_named
from stdmm_conformance.identify.separating import separating_input
from stdmm_conformance.system.status import NOT_CHECKED, PASSED, WRONG

_REASONS = {
    shipped.NO_COMMON_FORMAT: "They have no common format among those tried.",
    shipped.IDENTICAL: "They have identical parameters in every common format that was tried.",
    shipped.NONE_FOUND: "Their parameters differ, but none was found. That is no proof.",
}


def show_separation(
    first: str, second: str, formats: list[str], accumulator: str | None, seed: int
) -> int:
    """Print an input on which they differ, or why there is none. Returns the exit status."""
    sources = source_named(first), source_named(second)
    wide = [accumulator] if accumulator else [None, *ACCUMULATORS]
    named = [Setting.named(x, own) for own in wide for x in formats]
    settings = list(dict.fromkeys(named or (x for own in wide for x in every_setting(own))))
    for setting in settings:
        x, y = (arithmetic_of(source, setting) for source in sources)
        if x is None or y is None or x == y:
            continue
        if (dot := separating_input(x, y, setting, seed)) is not None:
            print(f"{setting}, K = {len(dot.a.codes)}")
            print(*(wrapped(line, 2) for line in report.input_lines(dot, setting)), sep="\n")
            for name, arithmetic in ((first, x), (second, y)):
                code = result_of(arithmetic, setting, dot)
                print(wrapped(f"{name}: {report.code_and_value(code, setting.result)}"))
            return PASSED
    reason = shipped.why_inseparable(*sources, settings)
    print(f"No separating input. {_REASONS[reason]}")
    return NOT_CHECKED if reason == shipped.NO_COMMON_FORMAT else WRONG
