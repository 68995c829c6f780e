"""Reads mzML 1.0 and 1.1."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.raw.builder import RunBuilder
from metabodesk.core.raw.traces import Chromatogram, Trace
from metabodesk.io.raw.markup import Refused, Unpacker, as_text, attributes, check_length, moment

ENDS, LAST = (b"</spectrum>", b"</chromatogram>"), b"</mzML>"

# Terms of the PSI-MS vocabulary, without their "MS:".
_LEVEL, _TIME, _PROFILE = b"1000511", b"1000016", b"1000128"
_POSITIVE, _NEGATIVE = b"1000130", b"1000129"
_LOW, _HIGH = b"1000501", b"1000500"
_SELECTED, _SELECTED_OF_OLD, _TARGET = b"1000744", b"1000040", b"1000827"
_KINDS = {b"1000514": "mz", b"1000515": "intensity", b"1000595": "time", b"1000617": "wavelength"}
_TYPES = {b"1000521": "<f4", b"1000523": "<f8", b"1000519": "<i4", b"1000522": "<i8"}
_ZLIB = {b"1000574", b"1002746", b"1002747", b"1002748"}
_NUMPRESS = {
    **dict.fromkeys((b"1002312", b"1002746"), "linear"),
    **dict.fromkeys((b"1002313", b"1002747"), "positive_integers"),
    **dict.fromkeys((b"1002314", b"1002748"), "short_logged"),
}
_NO_COMPRESSION = b"1000576"
_MINUTES = {b"UO:0000031": 1, b"MS:1000038": 1, b"UO:0000032": 60, b"UO:0000028": 1 / 60_000}

_ELEMENT = re.compile(rb"<(spectrum|chromatogram)\s[^>]*>")
_LENGTH = re.compile(rb"""defaultArrayLength\s*=\s*["']([0-9]+)""")
_ANY_TERM = re.compile(rb"""accession\s*=\s*["']MS:([0-9]+)""")
_VALUE = re.compile(rb"""value\s*=\s*["']([^"']+)""")
_UNIT = re.compile(
    rb"""unitAccession\s*=\s*["'](UO:[0-9]+|MS:100003[89])|unitName\s*=\s*["'](min)"""
)
_GROUP = re.compile(rb"<referenceableParamGroup(\s[^>]*[^/])>(.*?)</referenceableParamGroup>", re.S)
_REFERENCE = re.compile(rb"<referenceableParamGroupRef\s[^>]*>")


class _Encoding(NamedTuple):
    kind: str | None
    dtype: np.dtype[np.float64]
    is_zlib: bool
    numpress: str | None
    minutes: float  # in one unit of a time array


def read_mzml(pieces: Iterable[bytes], unpacker: Unpacker, run: RunBuilder) -> None:
    groups: dict[bytes, bytes] = {}

    def expanded(markup: bytes) -> bytes:
        if groups and b"GroupRef" in markup:
            return _REFERENCE.sub(lambda tag: groups.get(_reference(tag[0]), b""), markup)
        return markup

    for number, text in enumerate(pieces):
        if not number:
            header = text[: first.start()] if (first := _ELEMENT.search(text)) else text
            groups = {attributes(tag).get(b"id", b""): own for tag, own in _GROUP.findall(header)}
            if tag := re.search(rb"<run\s[^>]*>", header):
                run.acquired = moment(as_text(attributes(tag[0]).get(b"startTimeStamp", b"")))
        for opening, head, binaries in _elements(text):
            if stated := _LENGTH.search(opening[0]):
                check_length(int(stated[1]))
            arrays = {}
            for markup, payload in binaries:
                if (encoding := _encoding(expanded(markup))).kind:
                    arrays[encoding.kind] = _array(payload, encoding, unpacker)
            if opening[1] == b"spectrum":
                _add_spectrum(expanded(head), arrays, run)
            else:
                _add_chromatogram(opening[0], expanded(head), arrays, run)


def _elements(
    text: bytes,
) -> Iterator[tuple[re.Match[bytes], bytes, list[tuple[bytes, memoryview]]]]:
    """Each spectrum or chromatogram: its tag, its description, and each array's with its base64.

    Base64 is most of the file. It holds no "<", and a search for one byte is the quickest there is.
    """
    view, find, place = memoryview(text), text.find, 0
    while opening := _ELEMENT.search(text, place):
        start, binaries = opening.end(), []
        if (place := find(b"<binaryDataArrayList", start)) < 0:
            place = len(text)
        head = text[start:place]
        if (closing := head.find(b"</%b>" % opening[1])) >= 0 or opening[0].endswith(b"/>"):
            closing *= not opening[0].endswith(b"/>")
            yield opening, head[:closing], []
            place = start + closing
            continue
        place = find(b"<", place + 1)
        while text.startswith(b"<binaryDataArray", place):
            start = find(b">", place) + 1
            tag = text.index(b"<binary", start)
            first = find(b">", tag) + 1
            last = text.index(b"<", first)
            binaries.append((text[start:tag], view[first:last]))
            place = find(b"<", text.index(b"</binaryDataArray>", last) + 1)
        if not text.startswith(b"</binaryDataArrayList", place):
            raise ValueError("a list of arrays is not closed")
        yield opening, head, binaries


@lru_cache(64)
def _reference(tag: bytes) -> bytes:
    return attributes(tag).get(b"ref", b"")


@lru_cache(64)
def _encoding(markup: bytes) -> _Encoding:
    terms = _ANY_TERM.findall(markup)
    kind, dtype, numpress = (
        next((table[term] for term in terms if term in table), None)
        for table in (_KINDS, _TYPES, _NUMPRESS)
    )
    is_zlib = not _ZLIB.isdisjoint(terms)
    is_plain = _NO_COMPRESSION in terms or not re.search(rb"compression|zstd", markup)
    if kind and not (numpress or (dtype and (is_zlib or is_plain))):
        raise Refused("has arrays in an unknown encoding. Convert it again, with zlib compression.")
    minutes = _minutes(markup) if kind == "time" else 1
    return _Encoding(kind, np.dtype(dtype or "<f8"), is_zlib, numpress, minutes)


def _array(payload: memoryview, encoding: _Encoding, unpacker: Unpacker) -> Floats:
    data = unpacker.decode(payload, encoding.is_zlib)
    if encoding.numpress:
        from metabodesk.io.raw import numpress

        values: Floats = getattr(numpress, encoding.numpress)(data)
    else:
        values = np.frombuffer(data, encoding.dtype)
    return values.astype(float) * encoding.minutes if encoding.kind == "time" else values


def _minutes(markup: bytes) -> float:
    """Seconds, unless another unit is named."""
    unit = _UNIT.search(markup)
    return 1 / 60 if not unit else 1 if unit[2] else _MINUTES.get(unit[1], 1 / 60)


def _tag(head: bytes, term: bytes) -> bytes:
    """The first tag with this term as its accession, or nothing."""
    place = head.find(term)
    while place >= 0 and not head.endswith(b"MS:", 0, place):
        place = head.find(term, place + 1)
    return head[head.rfind(b"<", 0, place) : head.find(b">", place)] if place >= 0 else b""


def _number(tag: bytes) -> float:
    return float(value[1]) if (value := _VALUE.search(tag)) else np.nan


def _polarity(head: bytes) -> int:
    return 1 if _tag(head, _POSITIVE) else -1 if _tag(head, _NEGATIVE) else 0


def _add_spectrum(head: bytes, arrays: dict[str, Floats], run: RunBuilder) -> None:
    stated, time = _number(_tag(head, _LEVEL)), _tag(head, _TIME)
    level = 0 if "wavelength" in arrays else int(stated) if stated > 0 else 1
    precursor, mass_range = np.nan, (np.nan, np.nan)
    if level > 1:
        precursor = _precursor(head)
    elif (windows := head.rfind(b"<scanWindowList")) >= 0:
        mass_range = _mass_range(head[windows:])
    run.add(
        arrays.get("mz", arrays.get("wavelength", _NOTHING)),
        arrays.get("intensity", _NOTHING),
        _number(time) * _minutes(time),
        level,
        _polarity(head),
        bool(_tag(head, _PROFILE)),
        precursor,
        mass_range,
    )


_NOTHING = np.empty(0)


@lru_cache(64)
def _mass_range(markup: bytes) -> tuple[float, float]:
    """From the first window's start to the last one's end."""
    last = markup[max(markup.rfind(b"<scanWindow>"), 0) :]
    return _number(_tag(markup, _LOW)), _number(_tag(last, _HIGH))


def _precursor(head: bytes) -> float:
    own = head[head.find(b"<precursor") :]
    tag = _tag(own, _SELECTED) or _tag(own, _TARGET) or _tag(own, _SELECTED_OF_OLD)
    return _number(tag)


def _add_chromatogram(tag: bytes, head: bytes, arrays: dict[str, Floats], run: RunBuilder) -> None:
    times, intensity = arrays.get("time", _NOTHING), arrays.get("intensity", _NOTHING)
    if len(intensity) and len(times) != len(intensity):
        raise ValueError("a chromatogram has arrays of different lengths")
    if not (np.isfinite(times).all() and np.isfinite(intensity).all()):
        raise ValueError("a chromatogram holds values that are no numbers")
    order = np.argsort(times[: len(intensity)], kind="stable")
    before, _, product = head.partition(b"<product")
    run.chromatograms.append(
        Chromatogram(
            as_text(attributes(tag).get(b"id", b"")),
            Trace(times[order], intensity[order].astype(float)),
            _precursor(before) or np.nan,
            _number(_tag(product, _TARGET)) or np.nan,
            _polarity(head),
        )
    )
