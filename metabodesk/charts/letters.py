"""The compact letter display of post-hoc tests (Piepho 2004)."""

from collections.abc import Iterable, Sequence
from string import ascii_letters


def letters(groups: Sequence[int], different: Iterable[tuple[int, int]]) -> dict[int, str]:
    """Two groups share a letter exactly if they do not differ. The first group gets `a`."""
    alike = {frozenset(groups)}
    for pair in different:
        split = {
            part
            for each in alike
            for part in ([each - {g} for g in pair] if each >= set(pair) else [each])
        }
        alike = {each for each in split if not any(each < other for other in split)}
    ordered = sorted(alike, key=lambda each: sorted(map(groups.index, each)))
    return {
        group: "".join(ascii_letters[i % 52] for i, each in enumerate(ordered) if group in each)
        for group in groups
    }
