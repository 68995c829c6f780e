"""From raw files and a list of compounds to a study."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.extraction import Target, extract_peaks
from metabodesk.core.raw.linked import TOLERANCE
from metabodesk.core.raw.run import Run
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.traces import Ion
from metabodesk.core.study.assay import Source
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, numbered
from metabodesk.io.importing.choices import Choices, without_remedies
from metabodesk.io.importing.importer import Importer
from metabodesk.io.importing.sheets.awaited import awaited_rows, not_acquired
from metabodesk.io.importing.sheets.columns import Description
from metabodesk.io.importing.sheets.joining import Names, join
from metabodesk.io.importing.sheets.samples import describe_samples
from metabodesk.io.importing.sheets.sheet import sheets_of
from metabodesk.io.name_matching import without_extension
from metabodesk.io.output import FilePath
from metabodesk.io.raw.compound_list import AdductNeeded, read_compound_list
from metabodesk.io.raw.faults import Fault
from metabodesk.io.raw.folder import list_raw_files, open_runs

FOLDER = "raw_folder"


def extract(
    raw: FilePath | Iterable[FilePath],
    compounds: FilePath | pd.DataFrame,
    *sheets: FilePath,
    ppm: float | None = None,
    da: float | None = None,
    rt_window: float | None = None,
    progress: Progress = UNWATCHED,
) -> Study:
    """Integrate listed compounds in raw files, and return a Study of areas, a row for each file.

    raw: A folder of mzML, mzXML or netCDF files, or a list of them.
    compounds: A table of `name`, `mz` (or `formula` and `adduct`) and `rt` in minutes; for SRM
        also `product_mz`. docs/raw-files.md lists the other columns.
    sheets: Sample sheets and sequences. They are joined by the files' names.
    ppm, da: The tolerance to each side of an m/z. By default 15 ppm, or 0.3 Da at unit resolution.
    rt_window: How many minutes from its time a peak is sought. By default 0.5.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    `study.measure` gives each peak's `rt`, `width` and `mass_error`. A file that cannot be read is
    left out, and named in `study.notices`.

    >>> study = md.extract("raw/", "compounds.csv")
    >>> study.measure("rt").median().round(1).to_dict()
    {'tryptophan': 2.0}
    """
    if rt_window is not None and not 0 < rt_window < np.inf:
        raise MetaboDeskError("The retention time window must be above 0 minutes.")
    Ion(1, ppm=ppm, da=da)  # what can be refused is, before the long read
    with suppress(AdductNeeded):
        read_compound_list(compounds)
    books = [Importer().book(sheet, Choices()) for sheet in sheets]
    files = _named_files(raw)
    runs, faults = _open(files, progress.between(0, 0.8))
    signs = {sign for run in runs.values() for sign in run.polarities}
    listed = read_compound_list(compounds, signs.pop() if len(signs) == 1 else 0)
    _check_times(listed.targets, runs)
    targets = [_with_settings(target, ppm, da, rt_window) for target in listed.targets]

    names, choices = list(runs), Choices()
    own = {
        "file": [files[name].name for name in names],
        "acquired": [
            f"{run.acquired:%Y-%m-%d %H:%M:%S}" if run.acquired else "" for run in runs.values()
        ],
    }
    table = Names("the raw files", names, listed.features.index.tolist(), own, {})
    joined = join(table, [], [sheets_of(book) for book in books], choices)
    if wrong := [match.sheet.name for match in joined.matches if match.noun == "feature"]:
        raise MetaboDeskError(f"{wrong[0]} describes compounds. Add its columns to their list.")
    known = Description(joined.samples, {}, choices, "sample")
    samples = pd.DataFrame(describe_samples(known, names, choices), names, dtype=object)

    peaks = extract_peaks(RunSet(runs), targets, progress.between(0.8, 1))
    features = listed.features.assign(**_tolerances([target.ion for target in targets]))
    study = Study.from_arrays(peaks.areas, samples, features)
    measures = {
        name: pd.DataFrame(values, study.samples.index, study.features.index)
        for name, values in peaks.measures.items()
    }
    if "rt" in measures:  # for compounds that were listed without a time
        usual = measures["rt"].median().round(3)
        study = replace(
            study, features=study.features.assign(rt=study.features.get("rt", usual).fillna(usual))
        )
    said = (notice for match in joined.matches for notice in match.notices())
    return replace(
        study,
        measures=measures,
        notices=(
            *faults,
            *listed.notices,
            *said,
            *map(without_remedies, known.notices),
            *peaks.notices,
        ),
        sources=(
            *(
                noting_folder(source, raw, ppm=ppm, da=da, rt_window=rt_window)
                for source in listed.sources
            ),
            *(book.contents.source for book in books),
        ),
        not_acquired=not_acquired(joined.matches),
        awaited=awaited_rows(joined.matches, choices),
    )


def noting_folder(compounds: Source, raw: object, **tolerances: float | None) -> Source:
    """With the folder among its options, so that files which come later can be extracted alike."""
    if not (isinstance(raw, str | PathLike) and Path(raw).is_dir()):
        return compounds
    return replace(compounds, options=json.dumps({FOLDER: str(Path(raw).absolute())} | tolerances))


def _named_files(raw: FilePath | Iterable[FilePath]) -> dict[str, Path]:
    if not isinstance(raw, str | PathLike):
        paths = list(dict.fromkeys(map(Path, raw)))
        files = dict(zip(numbered([without_extension(p.name) for p in paths]), paths, strict=True))
    else:
        files = _named_files([raw]) if Path(raw).is_file() else list_raw_files(raw)
    if not files:
        raise MetaboDeskError(f"There are no mzML, mzXML or netCDF files in {raw}.")
    return files


def _open(files: Mapping[str, Path], progress: Progress) -> tuple[dict[str, Run], list[str]]:
    """The runs that can be read, and what is wrong with the others."""
    opened = open_runs(files.values(), progress)
    faults = list(opened.faults.values())
    if full := [fault for fault in faults if fault.fault is Fault.NO_ROOM]:
        raise full[0]
    if not opened.runs:
        others = f" Nor can {count(len(faults) - 1, 'other file')} be read." * (len(faults) > 1)
        raise MetaboDeskError(f"{faults[0]}{others}")
    runs = {name: opened.runs[path] for name, path in files.items() if path in opened.runs}
    return runs, [f"Left out: {fault}" for fault in faults]


def _check_times(targets: Iterable[Target], runs: Mapping[str, Run]) -> None:
    times = [target.rt for target in targets if target.rt is not None]
    end = max(run.tic().index.to_numpy().max(initial=0) for run in runs.values())
    if times and np.median(times) > 2 * end >= np.median(times) / 60:
        raise MetaboDeskError(
            f"The listed times run up to {max(times):g} minutes, but the runs end at {end:.3g}. "
            "If they are seconds, name the column 'rt (s)'."
        )


def _tolerances(ions: list[Ion]) -> dict[str, list[float]]:
    """Those that were chosen, so that the plots of linked raw files show the same signal."""
    chosen = [
        max(ion.ppm or 0, 1e6 * (ion.da or 0) / (ion.product or ion.mz)) or np.nan for ion in ions
    ]
    return {} if np.isnan(chosen).all() else {TOLERANCE: chosen}


def _with_settings(
    target: Target, ppm: float | None, da: float | None, window: float | None
) -> Target:
    ions = (target.ion, *target.qualifiers)
    ion, *qualifiers = (replace(ion, ppm=ppm, da=da) if ppm or da else ion for ion in ions)
    return replace(target, ion=ion, qualifiers=tuple(qualifiers), window=target.window or window)
