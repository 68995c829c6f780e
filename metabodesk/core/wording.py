"""Small helpers for the sentences that users read."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence


def count(number: float, noun: str, plural: str = "") -> str:
    """`1 feature`, `2,488 features`."""
    return f"{int(number):,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: Iterable[object], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more` past `most` names."""
    texts = [str(name) for name in names]
    if len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists them."""
    names = list(known)
    if close := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from {listing(names, 12)}." if names else "There are none."


def natural_key(text: str) -> tuple[list[tuple[int, str]], str]:
    """A sort key that puts 2 before 10."""
    parts = re.split(r"([0-9]+)", text.casefold())
    digits_by_length = [
        (len(part.lstrip("0")), part.lstrip("0")) if place % 2 else (0, part)
        for place, part in enumerate(parts)
    ]
    return digits_by_length, text


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def numbered(names: Sequence[str]) -> list[str]:
    """Each name once: the second `QC` becomes `QC_2`, unless that is taken."""
    taken = set(names)
    if len(taken) == len(names):
        return list(names)
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name}_{seen[name]}" in taken:
            seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
        taken.add(unique[-1])
    return unique
