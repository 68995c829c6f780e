"""One Excel workbook for the client."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from metabodesk import __version__
from metabodesk.core.engine.result import Result
from metabodesk.core.headings import heading, meaning
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.recipe.processed import Status
from metabodesk.core.study.amounts import NOMINAL
from metabodesk.core.study.censoring import OUTSIDE, as_reported
from metabodesk.core.study.joining import lacking_samples
from metabodesk.core.study.qc_metrics import described_samples, feature_metrics, robust_d_ratio
from metabodesk.core.study.study import Origin
from metabodesk.core.study.units import UNIT, units_of
from metabodesk.core.wording import capitalised, count, listing
from metabodesk.io.exporting.xlsx_writer import workbook
from metabodesk.io.output import FilePath, input_paths, source_name
from metabodesk.io.project.log import now
from metabodesk.report.document import sentence
from metabodesk.report.methods_text import methods_text
from metabodesk.report.panel import PANEL_TABLES, headed, panel_tables
from metabodesk.report.sets import set_sheets

_TITLES = {
    "label": "Label",
    "assay": "Assay",
    UNIT: "Unit",
    "mz": "m/z",
    "rt": "RT (min)",
    "class": "Class",
}
_OF_CURVES = {"curve": "Curve", "lod": "LOD", "lloq": "LLOQ", "uloq": "ULOQ"}
_MARKS = {
    Origin.IMPUTED: "marked",
    Origin.BELOW_LIMIT: "marked",
    Origin.BELOW_LOD: "undetected",
    Origin.BELOW_LLOQ: "low",
    Origin.ABOVE_ULOQ: "high",
}
_LOOKS = {
    Origin.BELOW_LOD: "Grey cells, with < LOD",
    Origin.BELOW_LLOQ: "Blue cells, with < LLOQ",
    Origin.ABOVE_ULOQ: "Red cells, with > ULOQ",
}
_FIGURES = ("qc_rsd", "qc_rsd_robust", "d_ratio", "d_ratio_robust", "qc_flag", "detected")


def write_workbook(
    result: Result,
    path: FilePath,
    *,
    inputs: Iterable[FilePath] = (),
    progress: Progress = UNWATCHED,
) -> None:
    """Write an Excel workbook: a read-me, the statistics and values, the samples, what was removed.

    result, path: What `run` returned, and the `.xlsx` file to write.
    inputs: Files that must not be overwritten, besides those that the study was read from.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> md.write_workbook(md.run(md.read("table.csv", "samples.csv")), "results.xlsx")
    """
    study = as_reported(result.study)
    # Groups stand together, and QCs after the study samples.
    rows = np.lexsort((study.labels("group").astype(str), ~study.study_rows))
    values = pd.DataFrame(study.linear()[rows].T, study.features.index, study.samples.index[rows])
    marks = {style: np.zeros(values.shape, bool) for style in _MARKS.values()}
    for origin, style in _MARKS.items():
        marks[style] |= np.equal(study.origin[rows].T, origin.value)
    panel = panel_tables(result)
    table = pd.concat([_descriptions(result), values], axis=1).rename_axis("Feature")
    with workbook(path, [*inputs, *input_paths(study)]) as book:
        book.add_notes("Read me", _read_me(result, table.columns, panel))
        book.add_table("Features", table, progress.doing("Writing the workbook"), marks, 2)
        for name, (_, sets) in set_sheets(result).items():
            book.add_table(name, sets)
        book.add_table("Samples", described_samples(study).iloc[rows])
        for name, found in panel.items():
            book.add_table(PANEL_TABLES[name][0], headed(found))
        book.add_table("Removed", result.removed)


def _with_statistics(result: Result) -> list[Analysed]:
    return [
        done
        for done in result.analyses
        if done.status is Status.DONE
        and (main := done.result.tables.get("")) is not None
        and main.index.name == "feature"
        and main.index.is_unique
    ]


def _descriptions(result: Result) -> pd.DataFrame:
    features, figures = result.study.features, feature_metrics(result.study)
    if "qc_rsd" in figures:
        figures["d_ratio_robust"] = robust_d_ratio(result.study)
    figures = figures.join(features.filter(["qc_flag"])).filter(list(_FIGURES))
    titles = _TITLES | (_OF_CURVES if UNIT in features else {})
    first = [name for name in titles if name in features]
    parts = [features[first].rename(columns=titles)]
    parts.append(figures.rename(columns=heading))
    for done in _with_statistics(result):
        statistics = done.result.tables[""].drop(columns=first, errors="ignore")
        prefix = f"{done.analysis.table_name()}: "
        parts.append(statistics.reindex(features.index).add_prefix(prefix))
    nominal = [name for name in features.columns if name.startswith(NOMINAL)]
    rest = features.drop(columns=[*first, "qc_flag", *nominal], errors="ignore")
    return pd.concat([*parts, rest.dropna(axis=1, how="all")], axis=1)


def _read_me(
    result: Result, columns: pd.Index[str], panel: Iterable[str]
) -> Iterator[tuple[str, str]]:
    study = as_reported(result.study)
    imputed = study.imputed().sum()
    steps = [stage.title for stage in result.processed.adjustments]
    treatment = f"after these steps: {listing(steps, 20)}" if steps else "as imported"
    what = "in the unit of their row," if units_of(study).any() else "intensities"
    yield "Made", f"{now()[:10]}, with MetaboDesk {__version__}"
    yield (
        "Features sheet",
        f"One row for each of {count(len(study.features), 'feature')}: its description and "
        f"statistics, then one column for each of {count(len(study.samples), 'injection')}. "
        f"The values are {what} on the linear scale, {treatment}. They are not scaled.",
    )
    yield (
        "Shaded, italic cells",
        f"Imputed, not measured ({count(imputed, 'cell')}). An empty cell is missing.",
    )
    for origin, look in _LOOKS.items():
        if cells := (study.origin == origin.value).sum():
            yield (
                look,
                (
                    f"{capitalised(OUTSIDE[origin])} ({count(cells, 'cell')}). The number is an "
                    "estimate, and left out if there is none. Tests treat these values as censored."
                ),
            )
    if study.assays:
        lacking = lacking_samples(study)[1]
        yield (
            "Assays",
            f"{listing(study.assays)} were processed one by one. A sample's cells are empty in an "
            f"assay that has no usable injection of it{': ' * bool(lacking)}{lacking}.",
        )
    yield from ((heading(name), meaning(name)) for name in _FIGURES if heading(name) in columns)
    for done in _with_statistics(result):
        told = [sentence(done.headline), done.result.sentence or done.analysis.sentence()]
        if "q" in done.result.tables[""]:
            told.append("q is p adjusted for the number of features tested: judge by q.")
        told += done.result.warnings.values()
        yield f"{done.analysis.table_name()}: …", " ".join(told)
    for name, (done, _) in set_sheets(result).items():
        told = [done.result.sentence or done.analysis.sentence(), *done.result.warnings.values()]
        yield f"{name} sheet", " ".join(told)
    yield "Samples sheet", "What is known of each injection, in the order of the value columns."
    yield from ((f"{PANEL_TABLES[name][0]} sheet", PANEL_TABLES[name][1]) for name in panel)
    yield "Removed sheet", "Each injection, feature or value that was left out, and why."
    methods = methods_text(result)
    yield "Methods", methods.paragraph
    if methods.references:
        yield "References", "\n".join(methods.references)
    for source in study.sources:
        yield "Source file", f"{source_name(source)}\nSHA-256 {source.sha256}"
