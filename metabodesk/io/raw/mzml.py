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
_CLOSED = rb"(?:</binary>)?\s*(?:</binaryDataArray>\s*)?"
_NEXT_ARRAY = re.compile(_CLOSED + rb"<binaryDataArray[^>]*>")
_LIST_END = re.compile(_CLOSED + rb"</binaryDataArrayList>|(?<=/>)")
_LENGTH = re.compile(rb"""defaultArrayLength\s*=\s*["']([0-9]+)""")
_WANTED = (
    _LEVEL,
    _TIME,
    _PROFILE,
    _POSITIVE,
    _NEGATIVE,
    _LOW,
    _HIGH,
    _SELECTED,
    _TARGET,
    _SELECTED_OF_OLD,
)
_TERM = re.compile(rb"""accession *= *["']MS:(%b)["']([^>]*)""" % b"|".join(_WANTED))
_ANY_TERM = re.compile(rb"""accession\s*=\s*["']MS:([0-9]+)""")
_VALUE = re.compile(rb"""value\s*=\s*["']([^"']+)""")
_UNIT = re.compile(
    rb"""unitAccession\s*=\s*["'](UO:[0-9]+|MS:100003[89])|unitName\s*=\s*["'](min)"""
)
_GROUP = re.compile(rb"<referenceableParamGroup(\s[^>]*[^/])>(.*?)</referenceableParamGroup>", re.S)
_REFERENCE = re.compile(rb"<referenceableParamGroupRef\s[^>]*>")
_NOTHING = np.empty(0)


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

    @lru_cache(64)
    def encoding_of(markup: bytes) -> _Encoding:
        return _encoding(expanded(markup))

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
                if (encoding := encoding_of(markup)).kind:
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
        place = find(b">", place) + 1
        while array := _NEXT_ARRAY.match(text, place):
            start = array.end()
            tag = text.index(b"<binary", start)
            first = find(b">", tag) + 1
            place = text.index(b"<", first)
            binaries.append((text[start:tag], view[first:place]))
        if not _LIST_END.match(text, place):
            raise ValueError("a list of arrays is not closed")
        yield opening, head, binaries


@lru_cache(64)
def _reference(tag: bytes) -> bytes:
    return attributes(tag).get(b"ref", b"")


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


def _tags(markup: bytes) -> dict[bytes, bytes]:
    """The first tag of each wanted term; of several scan windows, the last one's end."""
    found = _TERM.findall(markup)
    tags = dict(reversed(found))
    if b"value" not in tags.get(_TIME, b""):  # it may stand before the accession
        found = [
            (m[1], markup[markup.rfind(b"<", 0, m.start()) : m.end()])
            for m in _TERM.finditer(markup)
        ]
        tags = dict(reversed(found))
    if len(tags) < len(found) and _HIGH in tags:
        tags[_HIGH] = dict(found)[_HIGH]
    return tags


@lru_cache(64)
def _number(tag: bytes | None) -> float:
    return float(value[1]) if tag and (value := _VALUE.search(tag)) else np.nan


def _polarity(tags: dict[bytes, bytes]) -> int:
    return (_POSITIVE in tags) - (_NEGATIVE in tags)


def _precursor(tags: dict[bytes, bytes]) -> float:
    return _number(tags.get(_SELECTED) or tags.get(_TARGET) or tags.get(_SELECTED_OF_OLD))


def _add_spectrum(head: bytes, arrays: dict[str, Floats], run: RunBuilder) -> None:
    tags = _tags(head)
    stated, time = _number(tags.get(_LEVEL)), tags.get(_TIME, b"")
    level = 0 if "wavelength" in arrays else int(stated) if stated > 0 else 1
    run.add(
        arrays.get("mz", arrays.get("wavelength", _NOTHING)),
        arrays.get("intensity", _NOTHING),
        _number(time) * _minutes(time),
        level,
        _polarity(tags),
        _PROFILE in tags,
        _precursor(tags) if level > 1 else np.nan,
        (_number(tags.get(_LOW)), _number(tags.get(_HIGH))),
    )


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
            _precursor(_tags(before)) or np.nan,
            _number(_tags(product).get(_TARGET)) or np.nan,
            _polarity(_tags(head)),
        )
    )
