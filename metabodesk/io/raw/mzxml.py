"""Reads mzXML 2 and 3."""

import re
from collections.abc import Iterable

import numpy as np

from metabodesk.core.raw.builder import RunBuilder
from metabodesk.io.raw.markup import Refused, Unpacker, attributes, check_length

ENDS, LAST = (b"</peaks>",), b"</msRun>"
_SCAN = re.compile(rb"<scan\s[^>]*>")
_PRECURSOR = re.compile(rb"<precursorMz[^>]*>([^<]+)")
_DURATION = re.compile(rb"(-?)PT?(?:([0-9.]+)H)?(?:([0-9.]+)M)?(?:([-+0-9.eE]+)S)?")
_POLARITIES = {b"+": 1, b"-": -1}


def read_mzxml(pieces: Iterable[bytes], unpacker: Unpacker, run: RunBuilder) -> None:
    centroided = None
    for text in pieces:
        place = 0
        while opening := _SCAN.search(text, place):
            if centroided is None:
                stated = re.search(rb"""centroided\s*=\s*["'](\w+)""", text[: opening.start()])
                centroided = stated[1] if stated else b"1"
            scan = attributes(opening[0])
            check_length(int(scan.get(b"peaksCount") or 0))
            tag = text.index(b"<peaks", opening.end())
            if _SCAN.search(text, opening.end(), tag):
                raise ValueError("a scan has no peaks")
            first = text.index(b">", tag) + 1
            place = text.index(b"<", first)
            peaks = attributes(text[tag:first])
            if peaks.get(b"contentType", b"m/z-int") != b"m/z-int":
                raise Refused("has arrays in an unknown encoding. Convert it to mzML.")
            is_zlib = peaks.get(b"compressionType") == b"zlib"
            data = unpacker.decode(memoryview(text)[first:place], is_zlib)
            pairs = np.frombuffer(data, ">f8" if peaks.get(b"precision") == b"64" else ">f4")
            if scan.get(b"peaksCount") == b"0":  # some converters write one pair of zeros
                pairs = pairs[:0]
            precursor = _PRECURSOR.search(text, opening.end(), tag)
            run.add(
                pairs[::2],
                pairs[1::2],
                _minutes(scan.get(b"retentionTime", b"")),
                int(scan.get(b"msLevel") or 1),
                _POLARITIES.get(scan.get(b"polarity", b""), 0),
                scan.get(b"centroided", centroided) in (b"0", b"false"),
                float(precursor[1]) if precursor else np.nan,
                (float(scan.get(b"startMz") or "nan"), float(scan.get(b"endMz") or "nan")),
            )


def _minutes(duration: bytes) -> float:
    if not (match := _DURATION.fullmatch(duration)):
        return np.nan
    hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    return (60 * hours + minutes + seconds / 60) * (-1 if match[1] else 1)
