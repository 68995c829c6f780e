"""Pairs the names in a table with those in a sheet."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from unicodedata import normalize

_EXTENSION = re.compile(
    r"(\.(mzml|mzxml|mzdata|mz5|mgf|raw|d|wiff2?|scan|cdf|netcdf|nc|abf|ibf|lcd|qgd|dia|peg|gz))+"
    r"( filtered| cropped| baseline-corrected)*( peak (area|height))?$",
    re.IGNORECASE | re.MULTILINE,
)


def base_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def without_extension(name: str) -> str:
    """Only known extensions go, since names have dots of their own."""
    return _EXTENSION.sub("", name).strip()


def _stem(name: str) -> str:
    """A slash may be part of a name, as in `WT/KO`; it marks a folder where a file follows."""
    is_path = "\\" in name or name.startswith("/") or _EXTENSION.search(name.rstrip("/"))
    return without_extension(base_name(name) if is_path else name)


def _folded(name: str) -> str:
    return " ".join(normalize("NFKC", _stem(name)).casefold().split())


def _as_r_writes(name: str) -> str:
    name = re.sub(r"[^\w.]", ".", _folded(name))
    return name if name[:1].isalpha() else "x" + name


def _unpadded(name: str) -> str:
    """Excel turns 007 into 7."""
    return re.sub(r"(?<![0-9.])0+(?=[0-9])", "", _folded(name))


def _last_part(name: str) -> str:
    return _folded(base_name(name))


Spelling = Callable[[str], str]
_TIERS: tuple[tuple[Spelling, Spelling], ...] = (
    (without_extension, without_extension),
    (_stem, _stem),
    (_folded, _folded),
    (_last_part, _folded),
    (_folded, _last_part),
    (_as_r_writes, _folded),
    (_folded, _as_r_writes),
    (_unpadded, _unpadded),
)


def match_names(names: Sequence[str], others: Sequence[str]) -> dict[str, str]:
    """Each of `names` that has a partner among `others`: exact ones first, then ever looser ones.

    A loose match counts only where it could not be any other name, on either side.
    """
    left, right = set(names) - {""}, set(others) - {""}
    pairs = {name: name for name in left & right}
    left, right = left - pairs.keys(), right - pairs.keys()
    if left and right:  # most columns that are tried have nothing in common, which shows quickly
        rough, other_rough = _rough_keys(left), _rough_keys(right)
        common = set(rough.values()).intersection(other_rough.values())
        left = {name for name in left if rough[name] in common}
        right = {name for name in right if other_rough[name] in common}
    for ours, theirs in _TIERS:
        if not left or not right:
            break
        candidates = _grouped(right, theirs)
        for spelling, group in _grouped(left, ours).items():
            if len(group) == 1 and len(partners := candidates.get(spelling, [])) == 1:
                pairs[group[0]] = partners[0]
                left.remove(group[0])
                right.remove(partners[0])
    return pairs


def _rough_keys(names: set[str]) -> dict[str, str]:
    """A rough key that all spellings of a name share, to rule out pairs quickly."""
    text = normalize("NFKC", "\n".join(name.replace("\n", " ") for name in names))
    if "/" in text or "\\" in text:
        text = "\n".join(map(base_name, text.split("\n")))
    text = re.sub(r"[^\w\n]+|[0x]+", "", _EXTENSION.sub("", text).casefold())
    return dict(zip(names, text.split("\n"), strict=True))


def _grouped(names: set[str], spell: Spelling) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[spell(name)].append(name)
    return groups
