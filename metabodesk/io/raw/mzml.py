"""Reads mzML 1.0 and 1.1."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.raw.builder import RunBuilder
from metabodesk.core.raw.traces import Chromatogram, Trace
from metabodesk.io.raw.markup import Refused, Unpacker, as_text, attributes, check_length, moment
from metabodesk.io.raw.outline import Outline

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

_LENGTH = re.compile(rb"""defaultArrayLength\s*=\s*["']([0-9]{8,})""")
_ANY_TERM = re.compile(rb"""accession\s*=\s*["']MS:([0-9]+)""")
_VALUE = re.compile(rb"""value\s*=\s*["']([^"']+)""")
_UNIT = re.compile(
    rb"""unitAccession\s*=\s*["'](UO:[0-9]+|MS:100003[89])|unitName\s*=\s*["'](min)"""
)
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
    tally = _Tally()
    for text in pieces:
        outline = Outline(text)
        starts, ends = map(outline.named, (b"referenceableParamGroup", b"/referenceableParamGroup"))
        for group in outline.between(starts[starts.searchsorted(ends) - 1], ends):
            tag, _, terms = group.partition(b">")
            groups[attributes(tag).get(b"id", b"")] = terms
        for tag in _texts(outline, header_end := outline.named(b"run")):
            run.acquired = moment(as_text(attributes(tag).get(b"startTimeStamp", b"")))
        if (
            groups
            and (outline.named(b"referenceableParamGroupRef") > max(header_end, default=-1)).any()
        ):
            outline = Outline(_with_groups(text, groups, unpacker))
        tally.add(spectra := _Elements(outline, b"spectrum"))
        _add_spectra(spectra, unpacker, run)
        _add_chromatograms(_Elements(outline, b"chromatogram"), unpacker, run)
    tally.check()


def _with_groups(text: bytes, groups: dict[bytes, bytes], unpacker: Unpacker) -> bytes:
    def terms(tag: re.Match[bytes]) -> bytes:
        unpacker.spend(len(group := groups.get(_reference(tag[0]), b"")))
        return group

    return _REFERENCE.sub(terms, text)


def _texts(outline: Outline, tags: Ints) -> list[bytes]:
    return outline.between(tags, tags + 1)


class _Elements:
    """The spectra, or the chromatograms, in a piece. Each method gives something for each."""

    def __init__(self, outline: Outline, name: bytes) -> None:
        self.outline, self.starts = outline, outline.named(name)
        self.openings = _texts(outline, self.starts)
        self.ends = self.starts.copy()
        is_closed = np.array([not tag.rstrip().endswith(b"/>") for tag in self.openings], bool)
        if len(closings := outline.named(b"/" + name)) != is_closed.sum():
            raise ValueError(f"a {name.decode()} is not closed")
        self.ends[is_closed] = closings
        for length in _LENGTH.findall(b"".join(self.openings)):
            check_length(int(length))

    def tags(self, term: bytes, *, last: bool = False) -> list[bytes]:
        """The first or the last tag with this term; empty where there is none."""
        found = np.append(self.outline.with_term(term), -1)
        places = found[:-1].searchsorted(self.ends if last else self.starts) - last
        is_own = (found[places] > self.starts) & (found[places] < self.ends)
        return self.outline.between(found[places] * is_own, (found[places] + 1) * is_own)

    def numbers(self, term: bytes, *, last: bool = False) -> list[float]:
        return list(map(_number, self.tags(term, last=last)))

    def have(self, term: bytes) -> Mask:
        found = self.outline.with_term(term)
        return found.searchsorted(self.starts) < found.searchsorted(self.ends)

    def polarities(self) -> list[int]:
        signs: list[int] = (self.have(_POSITIVE).astype(int) - self.have(_NEGATIVE)).tolist()
        return signs

    def within(self, name: bytes) -> "_Elements":
        """Each one's first element of this name, or nothing of it."""
        inner = copy(self)
        starts, ends = (np.append(self.outline.named(tag), 0) for tag in (name, b"/" + name))
        inner.starts = starts[starts[:-1].searchsorted(self.starts)]
        inner.ends = ends[ends[:-1].searchsorted(inner.starts)]
        inner.ends *= (inner.starts > self.starts) & (inner.ends < self.ends)
        return inner

    def precursors(self) -> list[float]:
        own = self.within(b"precursor")
        tags = own.tags(_SELECTED)
        for term in (_TARGET, _SELECTED_OF_OLD):
            if (own.have(term) & ~own.have(_SELECTED)).any():
                tags = [tag or other for tag, other in zip(tags, own.tags(term), strict=True)]
        return [_number(tag) if tag else np.nan for tag in tags]

    def arrays(self, unpacker: Unpacker) -> Iterator[dict[str, Floats]]:
        """By their kind."""
        starts, binaries = map(self.outline.named, (b"binaryDataArray", b"binary"))
        if len(starts) != len(binaries):
            raise ValueError("an array has no data")
        encodings = list(map(_encoding, self.outline.between(starts + 1, binaries)))
        contents = self.outline.contents(binaries)
        for first, end in starts.searchsorted([self.starts, self.ends]).T.tolist():
            yield {
                encoding.kind: _array(content, encoding, unpacker)
                for encoding, content in zip(encodings[first:end], contents[first:end], strict=True)
                if encoding.kind
            }


class _Tally:
    """Tells whether mass spectra were lost from the middle of a file."""

    def __init__(self) -> None:
        self.stated = self.found = 0
        self.skipped: list[int] = []  # index less place, of each piece's first and last

    def add(self, spectra: _Elements) -> None:
        for tag in _texts(spectra.outline, spectra.outline.named(b"spectrumList")):
            self.stated = int(attributes(tag).get(b"count") or 0)
        places = np.flatnonzero(spectra.have(_LEVEL)).tolist()
        for place in places[:1] + places[-1:]:
            if index := attributes(spectra.openings[place]).get(b"index"):
                self.skipped.append(int(index) - self.found - place)
        self.found += len(spectra.openings)

    def check(self) -> None:
        """Both must tell of a loss: a sound excerpt may keep the whole run's count or indices."""
        if self.found < self.stated and self.skipped and self.skipped[-1] > self.skipped[0]:
            raise ValueError(f"it has {self.found:,} of its {self.stated:,} spectra")


def _add_spectra(spectra: _Elements, unpacker: Unpacker, run: RunBuilder) -> None:
    if not spectra.openings:
        return
    for arrays, time, level, polarity, is_profile, precursor, low, high in zip(
        spectra.arrays(unpacker),
        spectra.tags(_TIME),
        spectra.numbers(_LEVEL),
        spectra.polarities(),
        spectra.have(_PROFILE).tolist(),
        spectra.precursors(),
        spectra.numbers(_LOW),
        spectra.numbers(_HIGH, last=True),
        strict=True,
    ):
        run.add(
            arrays.get("mz", arrays.get("wavelength", _NOTHING)),
            arrays.get("intensity", _NOTHING),
            _number(time) * _minutes(time),
            0 if "wavelength" in arrays else int(level) if level > 0 else 1,
            polarity,
            is_profile,
            precursor,
            (low, high),
        )


def _add_chromatograms(stored: _Elements, unpacker: Unpacker, run: RunBuilder) -> None:
    if not stored.openings:
        return
    products = stored.within(b"product").numbers(_TARGET)
    facts = stored.openings, stored.precursors(), products, stored.polarities()
    for arrays, tag, precursor, product, polarity in zip(
        stored.arrays(unpacker), *facts, strict=True
    ):
        times, intensity = arrays.get("time", _NOTHING), arrays.get("intensity", _NOTHING)
        if len(intensity) and len(times) != len(intensity):
            raise ValueError("a chromatogram has arrays of different lengths")
        if not (np.isfinite(times).all() and np.isfinite(intensity).all()):
            raise ValueError("a chromatogram holds values that are no numbers")
        order = np.argsort(times[: len(intensity)], kind="stable")
        trace = Trace(times[order], intensity[order].astype(float))
        name = as_text(attributes(tag).get(b"id", b""))
        run.chromatograms.append(
            Chromatogram(name, trace, precursor or np.nan, product or np.nan, polarity)
        )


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


@lru_cache(64)
def _number(tag: bytes) -> float:
    return float(value[1]) if (value := _VALUE.search(tag)) else np.nan
