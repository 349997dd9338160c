"""Running compiled vector code on several threads, and finding the results that it leaves open."""

import ctypes
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.formats import BFLOAT16, BINARY32, TF32
from stdmm.engines.cpu.lanes import INT64
from stdmm.engines.cpu.routines import Buffer, compile_routines, is_any_set, while_true
from stdmm.engines.cpu.sources import address_of, aligned_empty
from stdmm.engines.cpu.streams import PART
from stdmm.engines.cpu.threads import shares, with_helpers

WIDTHS = {BFLOAT16: 2, BINARY32: 4, TF32: 4}
"""The formats that routines read, and the bytes of a code."""
KEPT_ROOM = 1 << 20
"""Each thread keeps room for so many binary64 values, as fresh memory is slow."""

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 3)
# The words that a call's threads share. Its arguments follow them.
_CLAIMED, _DONE, _MARKED, _AWAITED, _PIECES, _ARGUMENTS = range(6)
# The caller looks so often for the end of other threads' last pieces, and then sleeps.
_LOOKS = 400_000


@dataclass(frozen=True)
class Call:
    """What a routine's code knows of the call that it serves."""

    builder: Any
    words: Any
    room: Buffer
    """This thread's own."""

    def word(self, index: int) -> Any:
        """A pointer to a shared word."""
        return self.builder.gep(self.words, [INT64(index)])

    def each_piece(self, body: Callable[[Any], None]) -> None:
        """`body(number)` for every piece that this thread claims before another does."""
        builder, pieces = self.builder, self.builder.load(self.word(_PIECES))

        def claim() -> Any:
            piece = builder.atomic_rmw("add", self.word(_CLAIMED), INT64(1), "monotonic")
            with builder.if_then(exists := builder.icmp_signed("<", piece, pieces)):
                body(piece)
                builder.atomic_rmw("add", self.word(_DONE), INT64(1), "release")
            return exists

        while_true(builder, claim)

    def mark_if(self, flags: Any) -> None:
        """Tell the caller that a result is open, if any of these bits is set."""
        with self.builder.if_then(is_any_set(self.builder, flags), likely=False):
            self.builder.store_atomic(INT64(1), self.word(_MARKED), "monotonic", 8)

    def is_unmarked(self) -> Any:
        """Whether no thread has done so yet."""
        marked = self.builder.load_atomic(self.word(_MARKED), "monotonic", 8)
        return self.builder.icmp_signed("==", marked, INT64(0))

    def await_others(self, looks: Any) -> None:
        """Spin until every piece is done, which is quicker than being woken."""
        builder, pieces = self.builder, self.builder.load(self.word(_PIECES))
        with builder.goto_entry_block():
            left = builder.alloca(INT64)
        builder.store(looks, left)

        def look() -> Any:
            done = builder.load_atomic(self.word(_DONE), "acquire", 8)
            with builder.if_then(is_over := builder.icmp_signed("==", done, pieces)):
                builder.store(INT64(1), self.word(_AWAITED))
            builder.store(fewer := builder.sub(builder.load(left), INT64(1)), left)
            return builder.and_(builder.not_(is_over), builder.icmp_signed(">", fewer, INT64(0)))

        with builder.if_then(builder.icmp_signed(">", looks, INT64(0))):
            while_true(builder, look)


class _Room(threading.local):
    def __init__(self) -> None:
        self.array = aligned_empty(KEPT_ROOM)
        self.address = address_of(self.array)


_ROOM = _Room()


class Routine:
    """Machine code for `emit(call, *integers)`, which takes so many. It runs without the GIL."""

    def __init__(self, emit: Callable[..., None], count: int) -> None:
        def routine(shared: Buffer, room: Buffer, unused: Buffer, looks: Any, *_: Any) -> None:
            builder = shared.builder
            words = builder.bitcast(shared.pointer, INT64.as_pointer())
            call = Call(builder, words, Buffer(builder, room.pointer, PART))
            emit(call, *(builder.load(call.word(_ARGUMENTS + i)) for i in range(count)))
            call.await_others(looks)

        self._code, self._words = compile_routines(routine), ctypes.c_int64 * (_ARGUMENTS + count)
        self._enter = _SIGNATURE(self._code.addresses[0])

    def _work(self, words: Any, room: int, looks: int) -> None:
        own = aligned_empty(room) if room > KEPT_ROOM else None
        self._enter(words, _ROOM.address if own is None else address_of(own), None, looks, 0, 0)

    def __call__(self, pieces: int, nanoseconds: float, room: int, *integers: int) -> bool:
        """Do all pieces, with so much room for each thread. Returns whether none is marked."""
        words = self._words(0, 0, 0, 0, pieces, *integers)
        if (helpers := min(shares(nanoseconds), pieces) - 1) > 0:
            # A helper that wakes too late finds no piece left, and touches nothing but the words.
            work = partial(self._work, words, room)
            with_helpers(helpers, partial(work, _LOOKS), partial(work, 0), lambda: words[_AWAITED])
        else:
            self._work(words, room, 0)
        return not words[_MARKED]


def flagging(
    shape: tuple[int, int], group: int, call: Callable[..., bool]
) -> Callable[..., Array | None]:
    """The call, with clear flags as its first argument. It returns them if it sets any."""
    room = ctypes.c_char * (shape[0] * shape[1] * group // 8)

    def run(*integers: int) -> Array | None:
        flags = room()
        is_settled = call(ctypes.addressof(flags), *integers)
        return (
            None
            if is_settled
            else np.frombuffer(memoryview(flags), f"u{group // 8}").reshape(shape)
        )

    return run


def readable(x: Encoded) -> Array:
    """Consecutive bfloat16 or binary32 codes with the same values."""
    if x.format in WIDTHS:
        return np.ascontiguousarray(x.codes)
    return np.ascontiguousarray(x.typed(), np.float32).view(np.uint32)


def open_places(flags: Array | None, length: int) -> tuple[Array, Array]:
    """The rows and the columns whose bits are set. Each row of flags covers `length` results."""
    if flags is None:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    group = 8 * flags.itemsize
    rows, groups = np.divmod(np.flatnonzero(flags != 0), flags.shape[1])
    which, lanes = np.nonzero(flags[rows, groups, None] >> np.arange(group, dtype=flags.dtype) & 1)
    columns = groups[which] * group + lanes
    return rows[which][columns < length], columns[columns < length]
