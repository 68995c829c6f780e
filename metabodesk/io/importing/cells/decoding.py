"""Bytes to UTF-8. Unicode shows itself; any other encoding is chosen or assumed, never guessed."""

import codecs
import json
import re

from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.importing.choices import remedy

ASSUMED = "Windows-1252"
_EXAMPLES = "such as cp1250 (Central European), cp1251 (Cyrillic) or gbk (Chinese)"
_FOREIGN_WORD = re.compile(r'[^\s,;|"]{0,20}[^\x00-\x7f][^\s,;|"]{0,20}')


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or ASSUMED)
    except (LookupError, ValueError):
        raise MetaboDeskError(
            f"'{encoding}' is not the name of an encoding. Use one {_EXAMPLES} "
            f"{remedy('encoding')}."
        ) from None


def unicode_form(chunks: list[bytes]) -> str | None:
    """UTF-16 and UTF-32 show in a file's first bytes. UTF-8 must be valid to the end."""
    form = json.detect_encoding(b"".join(chunks[:1])[:4])
    if not form.startswith("utf-8"):
        return form
    try:
        for _ in codecs.iterdecode([] if all(map(bytes.isascii, chunks)) else chunks, "utf-8"):
            pass
    except UnicodeError:
        return None if form == "utf-8" else form  # after a byte order mark, it is damage
    return "utf-8"


def recode(name: str, chunks: list[bytes], encoding: str | None) -> None:
    """To UTF-8, in place, so that a large file is never held twice."""
    taken = (chunks.pop(0) for _ in range(len(chunks)))
    # An assumed encoding comes with a notice, so the five bytes that it lacks need not stop it.
    texts = codecs.iterdecode(taken, encoding or ASSUMED, "strict" if encoding else "replace")
    try:
        chunks[:] = [text.encode() for text in texts]
    except UnicodeError:
        raise MetaboDeskError(
            f"{name} cannot be read as {encoding}. Save it again as CSV (UTF-8), or choose "
            f"another encoding {remedy('encoding')}."
        ) from None


def assumed_notice(name: str, lines: list[bytes]) -> str:
    """Shows a word that came out, since only the user can tell whether it is right."""
    line = next((line for line in lines if not line.isascii()), b"")
    word = found[0].strip() if (found := _FOREIGN_WORD.search(line.decode())) else ""
    return (
        f"{name} is not Unicode and was read as {ASSUMED} (Western European), which gives "
        f"'{word}'. If that is wrong, choose its encoding, {_EXAMPLES} {remedy('encoding')}."
    )


def not_text(name: str) -> MetaboDeskError:
    return MetaboDeskError(
        f"{name} is not a table: it is a binary file. Export the feature table as CSV or xlsx."
    )
