"""The ranks that share one operation, kept in step so that none is left waiting.

Every exchange begins with a roll call, and so does leaving. A rank that has raised an exception
answers the next one with that news, whichever exchange the others have reached.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

import torch
from torch import Tensor, distributed

from stdmm.core.errors import InputError
from stdmm.torch import wire
from stdmm.torch.numbers import Exact

_WELL, _REFUSED, _FAILED = range(3)
_NUMBERS = 2
_LONGEST_MESSAGE = 1000


def digest(data: bytes) -> int:
    """A hash that a 64-bit integer holds."""
    return int.from_bytes(blake2b(data, digest_size=7).digest(), "little")


class Ranks:
    """Those of some process groups that are the axes of a grid. With none, this process alone."""

    def __init__(self, groups: Sequence[Any] = ()) -> None:
        self._groups = [group for group in groups if group.size() > 1]
        self.rank, self.size = 0, 1
        for group in self._groups:
            self.rank, self.size = self.rank + group.rank() * self.size, self.size * group.size()
        self._in_step = True

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """After an error in here, the others have one too, and a roll call would go unanswered."""
        self._in_step = False
        yield
        self._in_step = True

    def _gather(self, numbers: Sequence[int], dtype: torch.dtype) -> list[list[int]]:
        table = torch.tensor([numbers], dtype=dtype)
        for group in self._groups:
            on_host = "cpu" in distributed.get_backend_config(group)
            device = "cpu" if on_host else torch.accelerator.current_accelerator()
            sent = table.to(device).repeat(group.size(), 1)
            table = torch.empty_like(sent)
            # Each hears from every other directly, and so notices one whose process has ended.
            distributed.all_to_all_single(table, sent, group=group)
        return list(table.tolist())

    def _texts(self, text: str) -> list[str]:
        data = text.encode(errors="replace")
        longest = max(length for (length,) in self._gather([len(data)], torch.int64))
        rows = self._gather(list(data.ljust(longest + 1)), torch.uint8)
        return [bytes(row).decode().rstrip() for row in rows]

    def _roll_call(self, numbers: Sequence[int], error: Exception | None) -> list[list[int]]:
        state = _WELL if error is None else _REFUSED if isinstance(error, InputError) else _FAILED
        with self._exchange():
            answers = self._gather([state, *numbers, *[0] * (_NUMBERS - len(numbers))], torch.int64)
            if failed := [rank for rank, answer in enumerate(answers) if answer[0] != _WELL]:
                texts = self._texts(f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE])
                if error is None:
                    kind = InputError if answers[failed[0]][0] == _REFUSED else RuntimeError
                    raise kind(f"rank {failed[0]} of the group failed with {texts[failed[0]]}")
        return [answer[1 : 1 + len(numbers)] for answer in answers]

    def share(self, *numbers: int) -> list[list[int]]:
        """Every rank's integers, of which it has two at most. This is the roll call."""
        return self._roll_call(numbers, None) if self._groups else [list(numbers)]

    def agree(self, request: dict[str, str]) -> None:
        """Raise `InputError` on every rank, unless all make the same request."""
        text = json.dumps(request)
        if len({hashed for (hashed,) in self.share(digest(text.encode()))}) == 1:
            return
        with self._exchange():
            first, *others = map(json.loads, self._texts(text))
            rank, other = next(pair for pair in enumerate(others, 1) if pair[1] != first)
            name = next(name for name in first if first[name] != other.get(name))
            raise InputError(
                f"{name} is {first[name]} on rank 0 of the group, and {other.get(name)} on rank "
                f"{rank}: every rank has to give the same"
            )

    def reduce(self, **tensors: Sequence[Tensor]) -> None:
        """All-reduce contiguous tensors in place. Each keyword is sum, min or max."""
        if not self._groups:
            return
        self.share()
        with self._exchange():
            for name, some in tensors.items():
                operation = getattr(distributed.ReduceOp, name.upper())
                for tensor in some:
                    for group in self._groups:
                        distributed.all_reduce(tensor, operation, group)

    def transpose(self, rows: Tensor) -> Tensor:
        """Send row r to rank r, and return the row that each has sent here. For one group."""
        if not self._groups:
            return rows
        (group,) = self._groups
        sent = rows.contiguous().view(torch.uint8)
        received = torch.empty_like(sent)
        self.share()
        with self._exchange():
            distributed.all_to_all_single(received, sent, group=group)
        return received.view(rows.dtype)

    def total(self, x: Exact) -> Exact:
        """The exact sums over the ranks of a list of numbers."""
        if not self._groups:
            return x
        x = x.carried()
        lows, highs = zip(*self.share(*wire.extent(x)), strict=True)
        words = wire.to_words(x, min(lows), max(highs))
        self.reduce(sum=[words])
        return wire.from_words(words, min(lows))


ALONE = Ranks()


def _check(group: Any) -> None:
    if not (distributed.is_available() and distributed.is_initialized()):
        raise InputError("there are no ranks: call torch.distributed.init_process_group first")
    if not isinstance(group, distributed.ProcessGroup):
        raise InputError(
            f"group is {group!r}: give a process group of which this rank is a member, such as "
            "torch.distributed.group.WORLD"
        )


@contextmanager
def together(*groups: Any) -> Iterator[Ranks]:
    """Work with the ranks of these groups. If one raises an exception in here, they all do."""
    for group in groups:
        _check(group)
    ranks = Ranks(groups)
    try:
        yield ranks
    except Exception as error:
        if ranks.size > 1 and ranks._in_step:
            ranks._roll_call((), error)
        raise
    ranks.share()
