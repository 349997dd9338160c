"""An edit of the core's source that a proof has to notice."""

from typing import NamedTuple


class Mutation(NamedTuple):
    """Replace the one occurrence of `old` in a module of the core."""

    title: str
    module: str
    old: str
    new: str

    def apply(self, source: str) -> str:
        if source.count(self.old) != 1:
            raise LookupError(f"{self.module}.py does not hold {self.old!r} exactly once")
        return source.replace(self.old, self.new)


def window(bits: int) -> Mutation:
    return Mutation(
        f"the window has {bits} bits", "blocked", "WINDOW_BITS = 34", f"WINDOW_BITS = {bits}"
    )
