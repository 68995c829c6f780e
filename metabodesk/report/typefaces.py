"""Finds, among all installed fonts, those that have the letters of a text."""

from contextlib import suppress
from functools import cache
from logging import getLogger

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

_ALL_BOXES = ("Last Resort", "LastResort", ".LastResort")  # these claim to have every letter
# It warns of each font that has no bold, which is usual among those of other scripts.
getLogger("matplotlib.font_manager").addFilter(lambda record: "font weight" not in str(record.msg))


def families_for(text: str, preferred: tuple[str, ...]) -> tuple[str, ...]:
    """The preferred families, and then any others that this text needs."""
    found = (_family_with(letter, preferred) for letter in _unusual(text))
    return tuple(dict.fromkeys([*preferred, *filter(None, found)]))


def lacks_letters(preferred: tuple[str, ...], text: str) -> bool:
    """Whether some would be drawn as boxes."""
    return not all(_family_with(letter, preferred) for letter in _unusual(text))


def _unusual(text: str) -> list[str]:
    return [letter for letter in text if not letter.isascii() and letter.isprintable()]


@cache
def _family_with(letter: str, preferred: tuple[str, ...]) -> str | None:
    def first(names: tuple[str, ...]) -> str | None:
        return next((name for name in names if ord(letter) in _letters_of(name)), None)

    return first(preferred) or first(_installed())


@cache
def _installed() -> tuple[str, ...]:
    """Matplotlib keeps its list of fonts for good, so those installed since are added."""
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):  # damaged, or only pictures
            fontManager.addfont(path)
    names = {font.name for font in fontManager.ttflist if not font.name.startswith(_ALL_BOXES)}
    return tuple(sorted(names, key=lambda name: ("Sans" not in name, name)))


@cache
def _letters_of(family: str) -> frozenset[int]:
    face = FontProperties(family=[family])
    try:
        return frozenset(FT2Font(findfont(face, fallback_to_default=False)).get_charmap())
    except (OSError, RuntimeError, ValueError):
        return frozenset()
