"""Names in a study of several assays: of the assays, and of the samples that they share."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

import pandas as pd

from metabodesk.core.wording import numbered
from metabodesk.io.name_matching import match_names

_MODE = re.compile(r"(?i)[ _.-]?(pos(?:itive)?|neg(?:ative)?|hilic|rp|c18|esi[+-]?)(?![a-z])")


def without_mode(name: str) -> str:
    return _MODE.sub("", name).strip(" _.-")


def _without_one(place: int) -> Callable[[str], str]:
    """In `HER2_pos_01_neg`, only one of the two words is the mode."""

    def stripped(name: str) -> str:
        if not (found := list(_MODE.finditer(name))):
            return name
        return (name[: found[place].start()] + name[found[place].end() :]).strip(" _.-")

    return stripped


_STRIPPINGS: tuple[Callable[[str], str], ...] = str, _without_one(-1), _without_one(0), without_mode


def common_names(ours: Sequence[str], theirs: Sequence[str]) -> tuple[list[str], list[str]]:
    """Both lists, with one name for each pair: `QC1_pos` and `QC1_neg` both become `QC1`.

    The modes are taken out in the one way that pairs the most names, if that pairs more.
    """
    exact = match_names(theirs, ours)

    def tried(strip: Callable[[str], str]) -> tuple[list[str], list[str]]:
        left = _stripped(ours, strip, set(exact.values()))
        right = _stripped(theirs, strip, set(exact))
        pairs, taken = match_names(right, left), set(left)
        alone = iter(numbered([*left, *(n for n in right if n not in pairs)])[len(taken) :])
        return left, [pairs.get(name) or next(alone) for name in right]

    return max(map(tried, _STRIPPINGS), key=lambda both: len(set(both[0]) & set(both[1])))


def name_spellings(names: Sequence[str]) -> Iterator[list[str]]:
    """As they are, and without their modes in each way."""
    return (_stripped(names, strip, set()) for strip in _STRIPPINGS)


def _stripped(names: Sequence[str], strip: Callable[[str], str], kept: set[str]) -> list[str]:
    """A name stays as it is where it would become another's."""
    bare = pd.Index([name if name in kept else strip(name) or name for name in names])
    return bare.where(~bare.duplicated(keep=False), pd.Index(names)).tolist()


def words_of(text: str) -> list[str]:
    """A mode is a word of its own, also in `featuresPOS`, and `ESI+` is `pos`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    spaced = re.sub(r"(?i)(?<![a-z])esi ?\+", " pos ", spaced)
    spaced = re.sub(r"(?i)(?<![a-z])esi ?[-−](?![a-z0-9])", " neg ", spaced)
    return [word for word in re.split(r"[\W_]+", spaced) if word]


def word_key(word: str) -> str:
    """`Positive` and `pos` are one word."""
    return re.sub(r"(?<=^pos)itive$|(?<=^neg)ative$", "", word.casefold())


def names_assay(text: str, assay: str) -> bool:
    return set(map(word_key, words_of(assay))) <= set(map(word_key, words_of(text)))


def assay_names(paths: Sequence[str]) -> list[str]:
    """The words in which the files' names differ, else their folders': `pos` and `neg`."""
    files = [PurePath(path.removesuffix(".gz")) for path in paths]
    names = [""] * len(files)
    for texts in ([file.stem for file in files], [file.parent.name for file in files]):
        words = [words_of(text) for text in texts]
        common = set(words[0]).intersection(*words[1:])
        own = [[word for word in each if word not in common] for each in words]
        modes = [[word for word in each if _MODE.fullmatch(word)] for each in own]
        if len(set(map(tuple, modes))) == len(files):
            own = [mode or each for mode, each in zip(modes, own, strict=True)]
        names = [name or "_".join(each) for name, each in zip(names, own, strict=True)]
        if any(names):
            break
    return numbered([name or "table" for name in names])
