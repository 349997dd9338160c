"""Large answers, which a vector file holds as the SHA-256 of each output."""

import hashlib
from collections.abc import Mapping

from stdmm import InputError
from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.formats import Format
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.suite.case import LazyAnswer
from stdmm_conformance.suite.hexadecimal import codes_from_hex, codes_to_hex

PREFIX = "sha256:"


def digest_of(codes: Array, format: Format) -> str:
    """What stands for these words in a vector file."""
    return PREFIX + hashlib.sha256(codes_to_hex(codes, format).encode()).hexdigest()


class DigestedAnswer(LazyAnswer):
    """The right answer, of which some outputs are stored as digests.

    A right answer is recognised by the digests alone. The codes are computed only when they are
    read, as they are to name a wrong element, and then have to match the digests.
    """

    def __init__(self, stored: Mapping[str, str], question: Question, source: str) -> None:
        super().__init__(self._checked)
        self.stored, self._question, self._source = stored, question, source
        self._outputs = question.outputs()

    def is_given_by(self, answer: Mapping[str, Array]) -> bool:
        """Whether every bit of this answer is right."""
        for name, (format, shape) in self._outputs.items():
            text = self.stored[name]
            if not text.startswith(PREFIX):
                text = digest_of(codes_from_hex(text, format, shape, name), format)
            if answer[name].shape != shape or digest_of(answer[name], format) != text:
                return False
        return True

    def _checked(self) -> Answer:
        record, (arguments, keywords) = self._question.record, self._question.call()
        result, answer = record.function(*arguments, **keywords, engine="auto"), {}
        for name, (format, shape) in self._outputs.items():
            part = result if len(record.outputs) == 1 else getattr(result, name)
            answer[name] = part.reshape(shape).view(code_dtype(format))
        if not self.is_given_by(answer):
            raise InputError(
                f"{self._source}: the stored digest is not that of the standard's answer: "
                "correct it, or store the answer's words"
            )
        return answer
