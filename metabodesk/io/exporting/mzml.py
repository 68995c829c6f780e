"""Writes simulated raw files as mzML 1.1."""

from __future__ import annotations

import gzip
import zlib
from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.planning.raw_signal import Scan, Signal
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.io.output import replacing


def _term(accession: int, name: str, value: object = "", unit: str = "") -> str:
    return f'<cvParam cvRef="MS" accession="MS:{accession}" name="{name}" value="{value}"{unit}/>'


_SECOND = ' unitCvRef="UO" unitAccession="UO:0000010" unitName="second"'
_MZ = _term(1000523, "64-bit float") + _term(1000514, "m/z array")
_INTENSITY = _term(1000521, "32-bit float") + _term(1000515, "intensity array")
_ZLIB = _term(1000574, "zlib compression")
_EVERY_SCAN = _term(1000130, "positive scan") + _term(1000127, "centroid spectrum")
_HEAD = f"""<?xml version="1.0" encoding="utf-8"?>
<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0">
<cvList count="2">
<cv id="MS" fullName="PSI-MS" URI="http://purl.obolibrary.org/obo/ms.obo"/>
<cv id="UO" fullName="Unit Ontology" URI="http://purl.obolibrary.org/obo/uo.obo"/>
</cvList>
<fileDescription><fileContent>{_term(1000579, "MS1 spectrum")}</fileContent></fileDescription>
<softwareList count="1"><software id="MetaboDesk" version="1">
{_term(1000799, "custom unreleased software tool", "MetaboDesk simulation")}
</software></softwareList>
<instrumentConfigurationList count="1"><instrumentConfiguration id="simulated">
{_term(1000031, "instrument model")}
</instrumentConfiguration></instrumentConfigurationList>
<dataProcessingList count="1"><dataProcessing id="simulation">
<processingMethod order="0" softwareRef="MetaboDesk">{_term(1000544, "Conversion to mzML")}
</processingMethod></dataProcessing></dataProcessingList>
"""


def raw_file_paths(signal: Signal, folder: Path, ending: str = ".mzML") -> list[Path]:
    names = signal.study.samples.index
    if wrong := [name for name in names if set(name) & set('\\/:*?"<>|')]:
        raise MetaboDeskError(f"No file can be named after the injection {wrong[0]}. Rename it.")
    return [folder / f"{name}{ending}" for name in names]


def write_raw_files(
    signal: Signal, folder: Path, ending: str = ".mzML", progress: Progress = UNWATCHED
) -> list[Path]:
    """One file for each injection, named after it. The ending `.mzML.gz` compresses them."""
    paths, progress = raw_file_paths(signal, folder, ending), progress.doing("Simulating raw files")
    for row, path in enumerate(paths):
        progress(row / len(paths))
        write_mzml(path, signal.scans(row), signal.started(row))
    return paths


def write_mzml(path: Path, scans: Sequence[Scan], started: datetime) -> None:
    run = (
        '<run id="run" defaultInstrumentConfigurationRef="simulated" '
        f'startTimeStamp="{started:%Y-%m-%dT%H:%M:%SZ}">\n'
        f'<spectrumList count="{len(scans)}" defaultDataProcessingRef="simulation">\n'
    )
    spectra = (_spectrum(index, scan) for index, scan in enumerate(scans))
    text = "".join([_HEAD, run, *spectra, "</spectrumList>\n</run>\n</mzML>\n"]).encode()
    with replacing(path) as file:
        file.write(gzip.compress(text, 1, mtime=0) if path.suffix == ".gz" else text)


def _spectrum(index: int, scan: Scan) -> str:
    kind = _term(1000511, "ms level", 1) + _term(1000579, "MS1 spectrum")
    precursor = ""
    if scan.precursor is not None:
        kind = _term(1000511, "ms level", 2) + _term(1000580, "MSn spectrum")
        precursor = (
            '<precursorList count="1"><precursor><selectedIonList count="1"><selectedIon>'
            f"{_term(1000744, 'selected ion m/z', f'{scan.precursor:.5f}')}"
            "</selectedIon></selectedIonList><activation>"
            f"{_term(1000133, 'collision-induced dissociation')}"
            "</activation></precursor></precursorList>\n"
        )
    time = _term(1000016, "scan start time", f"{scan.seconds:.3f}", _SECOND)
    return (
        f'<spectrum index="{index}" id="scan={index + 1}" defaultArrayLength="{len(scan.mz)}">\n'
        f'{kind}{_EVERY_SCAN}\n<scanList count="1"><scan>{time}</scan></scanList>\n{precursor}'
        f'<binaryDataArrayList count="2">\n{_array(scan.mz, "<f8", _MZ)}'
        f"{_array(scan.intensity, '<f4', _INTENSITY)}</binaryDataArrayList>\n</spectrum>\n"
    )


def _array(values: Floats, dtype: str, terms: str) -> str:
    encoded = b64encode(zlib.compress(values.astype(dtype).tobytes(), 1)).decode()
    return (
        f'<binaryDataArray encodedLength="{len(encoded)}">{terms}{_ZLIB}'
        f"<binary>{encoded}</binary></binaryDataArray>\n"
    )
