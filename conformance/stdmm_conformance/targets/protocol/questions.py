"""The runner's half of the protocol: questions as lines of words."""

from collections.abc import Iterable, Iterator
from typing import Any

from stdmm.core.formats import format_named
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.suite.hexadecimal import tensor_from_hex, tensor_to_hex

_PACKINGS = {None: "codes", 0: "packed-0", 1: "packed-1"}
_AXES = {word: axis for axis, word in _PACKINGS.items()}
_TRUTHS = {"true": True, "false": False}


def attribute_text(value: Any) -> str:
    """An attribute's value as one word."""
    return str(value).lower()


def _attribute(word: str) -> Any:
    return int(word) if word.isdigit() else _TRUTHS.get(word, word)


def _input_line(name: str, tensor: Tensor) -> str:
    words = tensor_to_hex(tensor)
    count = words.count(" ") + bool(words)
    rows, columns = tensor.codes.shape
    head = f"input {name} {tensor.format.name} {rows} {columns} {_PACKINGS[tensor.packed_axis]}"
    return f"{head} {count} {words}".rstrip()


def question_text(tag: str, question: Question) -> str:
    """The lines from `case` to `end`."""
    lines = [f"case {tag} {question.operation}"]
    lines += [f"attribute {name} {attribute_text(x)}" for name, x in question.attributes.items()]
    lines += [_input_line(name, tensor) for name, tensor in question.inputs.items()]
    for name, (format, (rows, columns)) in question.outputs().items():
        lines.append(f"output {name} {format.name} {rows} {columns}")
    return "\n".join([*lines, "end\n"])


def read_questions(lines: Iterable[str]) -> Iterator[tuple[str, Question]]:
    """The inverse of `question_text`, for text that it wrote. Each comes with its tag."""
    for line in lines:
        match line.split(maxsplit=7):
            case ["case", tag, operation]:
                attributes: dict[str, Any] = {}
                inputs: dict[str, Tensor] = {}
            case ["attribute", name, word]:
                attributes[name] = _attribute(word)
            case ["input", name, format, rows, columns, packing, _, *words]:
                shape = int(rows), int(columns)
                inputs[name] = tensor_from_hex(
                    "".join(words), format_named(format), shape, _AXES[packing], name
                )
            case ["end"]:
                yield tag, Question(operation, attributes, inputs)
