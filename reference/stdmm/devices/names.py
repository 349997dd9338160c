"""The generation of a GPU, from its name as a shop, a driver or a compiler gives it."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# A key is a catalogue entry, or else a generation that has none.
_GENERATIONS = {
    "nvidia-volta": r"g?v100s?|titanv|sm7[02]",
    "nvidia-turing": r"t4g?|rtx20[678]0|titanrtx|quadrortx[3-8]000|sm75",
    "nvidia-ampere": r"a(2|10g?|16|30|40|100|800)|rtx30[5-9]0|rtxa[1-6]?[0-5]00|sm8[067]",
    "nvidia-ada": r"l(2|4|20|40s?)|rtx40[5-9]0d?|rtx[1-6]?\d\d0ada|sm89",
    "nvidia-hopper": r"h(20|100|200|800)|gh200|sm90a?",
    "nvidia-blackwell": r"b[12]00|gb200|rtx50[5-9]0d?|rtx[1-6][05]00blackwell|sm1[02]0[af]?",
    "amd-cdna1": r"mi100|gfx908",
    "amd-cdna2": r"mi2(10|50x?)|gfx90a",
    "amd-cdna3": r"mi300[ax]?|mi3(08|25)x|gfx94[012]",
    "amd-rdna3": r"rx7[6-9]00|w7[5-9]00|gfx110[0-3]",
    "amd-rdna4": r"rx90[67]0|r9700|gfx120[01]",
    "Pascal": r"pascal|g?p100|p40?|gtx10[5-8]0|sm6[012]",
    "Turing without tensor cores": r"gtx16[356]0",
    "a later Blackwell": r"g?b300|gb10|sm1(01|03|10|21)[af]?",
    "RDNA2": r"rdna2|rx6[4-9][05]0|w6[468]00|gfx103\d",
    "RDNA3.5": r"rdna3\.5|gfx115\d",
    "CDNA4": r"cdna4|mi35[05]x?|gfx950",
}
# Brands, packages, memory and speed grades, none of which changes the arithmetic.
_NOISE = re.compile(
    r"nvidia|geforce|tesla|amd|radeon|instinct|ai|pro|sxm\d?|pcie|nvl|oam|\d+gb|hbm\de?"
    r"|laptop|gpu|generation|server|workstation|edition"
)
_GRADE = re.compile(r"(?<=\d)(ti|super|xtx?|gre)+$")
_LONGEST = 100


def _bare(name: str) -> str:
    """The part that tells the generation: rtx3080 of "nvidia geforce rtx 3080 ti"."""
    words = re.split(r"[\s_-]+", name[:_LONGEST].partition(":")[0])  # as in gfx90a:xnack-
    return _GRADE.sub("", "".join(word for word in words if not _NOISE.fullmatch(word)))


def generation_of(name: str) -> str | None:
    """For a name in lower case: its catalogue entry's name, or a generation that has no entry."""
    bare = re.sub("^compute", "sm", _bare(name))
    return next((key for key, form in _GENERATIONS.items() if re.fullmatch(form, bare)), None)


def respelling(name: str, known: Iterable[str]) -> str | None:
    """The known name that was meant. One with another series or number is another device."""

    def numbered(bare: str) -> list[str]:
        return re.findall(r"[a-z]*\d+", bare)

    bare = re.sub(r"(?<=\d)o+", lambda typed: "0" * len(typed[0]), _bare(name))
    alike = {_bare(x): x for x in known if numbered(_bare(x)) == numbered(bare)}
    close = get_close_matches(bare, alike, 1, 0.75)
    return alike[close[0]] if close else None
