"""Whether the inputs of a stored case fit each other, which its schema cannot say.

A target would rightly refuse such a case, or read it another way, and be blamed for it.
"""

from stdmm import InputError
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations.question import Question


def _require_no_stray(question: Question) -> None:
    given = {*question.inputs, *question.attributes}
    for name in question.inputs:
        input = question.record.inputs[name]
        if (partner := input.needed_with or input.only_with) and partner not in given:
            raise InputError(f"{name} means nothing without {partner}: add that, or remove it")


def _require_shapes(question: Question) -> None:
    """The operands give each axis its length. Another input may broadcast along M or N."""
    inputs, sizes = question.record.inputs, {"1": ("its definition", 1)}
    for name in sorted(question.inputs, key=lambda name: not inputs[name].operand):
        axes = inputs[name].axes
        may_broadcast = not inputs[name].operand and not any("/" in axis for axis in axes)
        for axis, size in zip(axes, question.inputs[name].codes.shape, strict=True):
            if "/" in axis:
                sizes[axis] = "its format's blocks", question.length(axis)
            elif size == 1 and axis != "K" and may_broadcast:
                continue
            other, wanted = sizes.setdefault(axis, (name, size))
            if size != wanted:
                raise InputError(
                    f"{axis} is {size} in {name}, but {wanted} in {other}: correct the shapes"
                )


def _require_scaled_formats(question: Question) -> None:
    for operand in (x for x in question.inputs if f"{x}_scaled" in question.attributes):
        scaled = scaled_format_named(question.operand_format(operand))
        for name, wanted in ((operand, scaled.element), (f"{operand}_scales", scaled.scale)):
            if (found := question.inputs[name].format) != wanted:
                raise InputError(
                    f"{name} is {found.name}, but {scaled.name} has {wanted.name} there: "
                    "correct one of them"
                )


def require_consistent(question: Question) -> None:
    """Refuse a stray input, or one of the wrong shape or format."""
    _require_no_stray(question)
    _require_shapes(question)
    _require_scaled_formats(question)
