"""What mzML and mzXML share: their text is searched, not parsed, and their arrays are base64.

No XML parser sees the file, so no entity is ever expanded and nothing is fetched.
"""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from html import unescape
from typing import IO

import pybase64
from isal import isal_zlib

CHUNK_BYTES = 4 << 20
MOST_POINTS = 20_000_000  # in one array
_MOST_ELEMENT_BYTES = 512 << 20
_MOST_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 32 << 20
_ATTRIBUTE = re.compile(rb"""\s([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)


class Refused(Exception):
    """Says why, as the rest of a sentence that begins with the file's name."""


class Unpacker:
    """Decodes a file's arrays, and stops one that unpacks to far more than its size."""

    def __init__(self, file_size: int) -> None:
        self.allowance = _ALWAYS_ALLOWED_BYTES + _MOST_EXPANSION * file_size

    def spend(self, size: int) -> None:
        self.allowance -= size
        if self.allowance < 0:
            raise Refused(f"unpacks to over {_MOST_EXPANSION} times its size, and is not read.")

    def decode(self, text: memoryview, is_zlib: bool) -> bytes:
        data = pybase64.b64decode(text)
        if is_zlib and data:
            inflater = isal_zlib.decompressobj()
            data = inflater.decompress(data, min(self.allowance, 8 * MOST_POINTS) + 1)
            self.spend(len(data))
            if not inflater.eof:
                check_length(len(data) // 8 + 1)
                raise ValueError("a compressed array ends early")
        return data


def check_length(points: int) -> None:
    if points > MOST_POINTS:
        raise Refused(f"has an array of over {MOST_POINTS:,} points, and is not read.")


def pieces(
    file: IO[bytes],
    unpacker: Unpacker,
    ends: tuple[bytes, ...],
    last: bytes,
    tick: Callable[[], None],
) -> Iterator[bytes]:
    """The text without comments, cut after one of `ends`. Raises EOFError if `last` never comes."""
    rest = b""
    while chunk := file.read(max(CHUNK_BYTES, len(rest))):
        tick()
        unpacker.spend(len(chunk))
        text = rest + chunk
        if b"!" in text:
            text = _COMMENT.sub(lambda found: b"" if found[0].endswith(b"-->") else found[0], text)
            if re.search(rb"<!(DOCTYPE|ENTITY)", text):
                raise Refused("declares XML entities, which no raw file needs, and is not read.")
        limit = place if b"!" in text and (place := text.find(b"<!--")) >= 0 else len(text)
        cut = 0
        for end in ends:
            if (place := text.rfind(end, cut, limit)) >= 0:
                cut = place + len(end)
        if len(rest := text[cut:]) > _MOST_ELEMENT_BYTES:
            raise Refused(
                f"has a spectrum of over {_MOST_ELEMENT_BYTES >> 20} MB, and is not read."
            )
        if cut:
            yield _whole(text[:cut])
    if last not in rest:
        raise EOFError
    yield _whole(rest[: rest.index(last)])


def _whole(text: bytes) -> bytes:
    """A failed copy or disk leaves zeros, which XML never holds and base64 would pass over."""
    if b"\0" in text:
        raise ValueError("a part of it holds only zeros")
    return text


def attributes(tag: bytes) -> dict[bytes, bytes]:
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}


def as_text(value: bytes) -> str:
    return unescape(value.decode(errors="replace"))


def moment(text: str) -> datetime | None:
    """In UTC. A time without a zone is taken as it stands, which keeps an instrument's order."""
    try:
        stated = datetime.fromisoformat(text.strip())
        return stated.astimezone(UTC) if stated.tzinfo else stated.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
