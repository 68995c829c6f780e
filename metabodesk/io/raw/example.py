"""The example study's raw files. They are simulated when they are first looked at."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from metabodesk import __version__
from metabodesk.core.planning.example import example_study
from metabodesk.core.planning.raw_signal import Instrument, Signal, simulate_signal
from metabodesk.core.progress import Progress
from metabodesk.core.study.assay import RAW_FILE
from metabodesk.core.study.study import Study
from metabodesk.io.exporting.mzml import raw_file_paths, write_raw_files
from metabodesk.io.raw.index import RawIndex

_ENDING = ".mzML.gz"


def _folder() -> Path:
    return RawIndex().folder / f"example {__version__}"


def _signal() -> Signal:
    return simulate_signal(example_study(), Instrument())


def linked_example() -> Study:
    """With the measures of each peak that a peak picker would report."""
    signal = _signal()
    paths = list(map(str, raw_file_paths(signal, _folder(), _ENDING)))
    measures = {name: signal.truth(name) for name in ("rt", "width", "mass_error")}
    samples = signal.study.samples.assign(**{RAW_FILE: paths})
    return replace(
        signal.study, samples=samples, measures=measures | {"raw_area": signal.truth("area")}
    )


def restore_example_files(wanted: Collection[Path], progress: Progress) -> None:
    folder = _folder()
    if any(path.parent == folder and not path.exists() for path in wanted):
        write_raw_files(_signal(), folder, _ENDING, progress)
