"""Reading prompts and multiple-choice questions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stdmm import InputError
from stdmm_conformance.files.text import read_text

PROMPTS = Path(__file__).with_name("prompts.txt")
QUESTIONS = Path(__file__).with_name("questions.jsonl")
MAX_BYTES, MAX_LINES, MAX_CHOICES = 16 << 20, 20_000, 26


@dataclass(frozen=True)
class MultipleChoice:
    """A question. `answer` is the index of the right choice."""

    text: str
    choices: tuple[str, ...]
    answer: int


def _lines(path: Path) -> list[tuple[str, str]]:
    """Each line that is not blank, after how to name it in a message."""
    text = read_text(path, MAX_BYTES)
    if "\0" in text:
        raise InputError(f"{path} is not text (it holds a zero byte): save it as UTF-8")
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(f"{path}, line {number},", line) for number, line in numbered if line]
    if not 0 < len(lines) <= MAX_LINES:
        raise InputError(f"{path} has {len(lines):,} entries: give from 1 to {MAX_LINES:,}")
    return lines


def _records(lines: list[tuple[str, str]]) -> Iterator[tuple[str, dict[str, Any]]]:
    for where, line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "it is too long or too deep")
            raise InputError(f"{where} is not JSON ({reason}): write one object a line") from None
        if not isinstance(record, dict):
            raise InputError(f"{where} is not a JSON object: write one object a line")
        yield where, {key.strip().lower(): value for key, value in record.items()}


def _text(value: Any, where: str, what: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{where} needs {what} as a string that is not empty: correct it")
    if any("\ud800" <= character <= "\udfff" for character in value):
        raise InputError(f"{where} has half of a surrogate pair in {what}: remove it")
    return value


def read_prompts(path: Path) -> list[str]:
    """One prompt a line: plain text, or JSON objects with a "prompt"."""
    lines = _lines(path)
    if path.suffix.lower() not in (".jsonl", ".ndjson", ".json") and lines[0][1][:2] != '{"':
        return [line for _, line in lines]
    return [_text(record.get("prompt"), where, '"prompt"') for where, record in _records(lines)]


def _answer(given: Any, choices: tuple[str, ...], where: str) -> int:
    readings = set()
    if type(given) in (int, float) and given in range(len(choices)):
        readings.add(int(given))
    elif isinstance(given, str):
        key = given.strip()
        for index, choice in enumerate(choices):
            if key in (choice, str(index)) or key.upper() == chr(ord("A") + index):
                readings.add(index)
    if len(readings) != 1:
        fault = "could mean several choices" if readings else "names no choice"
        raise InputError(
            f'{where} has the "answer" {given!r:.40}, which {fault}: give its index as a number, '
            f"from 0 to {len(choices) - 1}"
        )
    return readings.pop()


def read_questions(path: Path) -> list[MultipleChoice]:
    """JSON lines with "question", "choices" and "answer". Other keys are ignored."""
    questions = []
    for where, record in _records(_lines(path)):
        text, given = _text(record.get("question"), where, '"question"'), record.get("choices")
        if not isinstance(given, list) or not 2 <= len(given) <= MAX_CHOICES:
            raise InputError(f'{where} needs "choices" as a list of 2 to {MAX_CHOICES}: correct it')
        choices = tuple(_text(choice, where, "each choice").strip() for choice in given)
        questions.append(
            MultipleChoice(text.strip(), choices, _answer(record.get("answer"), choices, where))
        )
    return questions
