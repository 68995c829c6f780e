"""Keeps a spreadsheet from running a name in a CSV file as a formula."""

import re

# A name that already has apostrophes there gets one more, so that reading undoes writing exactly.
_RISKY = re.compile(r"'*[=+\-@\t\r]")
_RISKY_LINE = re.compile("\n" + _RISKY.pattern)


def guarded(text: str) -> str:
    return "'" + text if _RISKY.match(text) else text


def each_guarded(texts: list[str]) -> list[str]:
    """Most lists need no guard, which one search shows."""
    return list(map(guarded, texts)) if _RISKY_LINE.search("\n".join(["", *texts])) else texts


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
