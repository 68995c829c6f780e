"""Keeps a spreadsheet from running a name in a CSV file as a formula."""

import re

# A name that already has apostrophes there gets one more, so that reading undoes writing exactly.
_RISKY = re.compile(r"'*[=+\-@\t\r]")


def guarded(text: str) -> str:
    return "'" + text if _RISKY.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
