"""Compounds that a name may mean, for a person to choose from."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache

from metabodesk.core.compounds.library import Compound, library
from metabodesk.core.compounds.names import WrittenName, name_key

_SHORTEST, _LEAST_ALIKE, _MOST = 5, 0.88, 5
_PLACES = re.compile(r"^(?:alpha|beta|gamma|n(?=[0-9]|acetyl|methyl|formyl))+|[^a-z]")


def suggestions(name: WrittenName) -> list[Compound]:
    """The likeliest first: a doubtful synonym, the parts of `a/b`, other positions, a slip."""
    known, key = library(), name_key(name.bare)
    found = [known.doubtful.get(key), *map(known.find, name.alternatives)]
    if len(letters := _PLACES.sub("", key)) >= _SHORTEST:
        by_letters, by_half = _index()
        lengths = range(len(letters) - 1, len(letters) + 2)
        near = {other for n in lengths for h in _halves(letters, n) for other in by_half.get(h, ())}
        alike = {other: _likeness(letters, other) for other in near}
        for other in sorted(alike, key=lambda other: (-alike[other], other)):
            found += by_letters[other] if alike[other] >= _LEAST_ALIKE else []
            if other == letters:
                break
    return list(dict.fromkeys(filter(None, found)))[:_MOST]


def _likeness(one: str, other: str) -> float:
    if len(set(one) ^ set(other)) > 2:  # which is far quicker to tell
        return 0.0
    return SequenceMatcher(None, one, other).ratio()


def _halves(letters: str, length: int) -> Iterator[tuple[int, str]]:
    """One slip leaves one half of a name of that length as it was."""
    yield length, letters[: length // 2]
    yield -length, letters[-(length // 2) :]


@cache
def _index() -> tuple[dict[str, list[Compound]], dict[tuple[int, str], list[str]]]:
    by_letters = defaultdict[str, list[Compound]](list)
    for key, compound in library().by_key.items():
        if ":" not in key and len(key) < 50:
            by_letters[_PLACES.sub("", key)].append(compound)
    by_half = defaultdict[tuple[int, str], list[str]](list)
    for letters in by_letters:
        for half in _halves(letters, len(letters)):
            by_half[half].append(letters)
    return by_letters, by_half
