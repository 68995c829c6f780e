"""One Excel workbook for the client."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from metabodesk import __version__
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.engine.result import Result
from metabodesk.core.headings import heading, meaning
from metabodesk.core.numerics.arrays import Texts
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.recipe.processed import Status
from metabodesk.core.study.amounts import NOMINAL, QUANTIFIED_BY
from metabodesk.core.study.censoring import OUTSIDE, as_reported
from metabodesk.core.study.joining import lacking_samples
from metabodesk.core.study.metadata import TYPE_NOUNS
from metabodesk.core.study.qc_metrics import described_samples, feature_metrics, robust_d_ratio
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.study.units import UNIT, units_of
from metabodesk.core.wording import capitalised, count, listing
from metabodesk.io.exporting.csv_writer import id_columns
from metabodesk.io.exporting.xlsx_writer import WorkbookWriter, workbook
from metabodesk.io.importing.layouts.own_workbook import BAND_OF_VALUES
from metabodesk.io.output import FilePath, input_paths, source_name
from metabodesk.io.project.log import now
from metabodesk.report.analysis_section import analysis_title
from metabodesk.report.columns import (
    amount_format,
    headed,
    number_formats,
    scaled_heading,
    with_fold_changes,
)
from metabodesk.report.document import sentence, without_advice
from metabodesk.report.methods_text import methods_text
from metabodesk.report.panel import PANEL_TABLES, panel_tables
from metabodesk.report.sets import set_sheets

_FIRST = ("label", "assay", UNIT, "mz", "rt", "class")
_OF_CURVES = ("curve", "lod", "lloq", "uloq")
_MARKS = {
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


class _Part(NamedTuple):
    """Columns that stand under one band."""

    title: str
    table: pd.DataFrame
    headings: list[str]
    formats: list[str]

    @classmethod
    def of(cls, title: str, table: pd.DataFrame, users: Collection[str] = ()) -> _Part:
        return cls(
            title, table, list(headed(table, users).columns), list(number_formats(table, users))
        )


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
    groups = _groups(study)
    rows = np.lexsort((groups.astype(str), ~study.study_rows))
    values = pd.DataFrame(study.linear()[rows].T, study.features.index, study.samples.index[rows])
    origins, marks = study.origin.take(rows, 0).T, {"marked": study.imputed(rows).T}
    marks |= {style: origins == origin.value for origin, style in _MARKS.items()}
    panel, parts = panel_tables(result), list(_descriptions(result))
    described = pd.concat([part.table.set_axis(part.headings, axis=1) for part in parts], axis=1)
    bands = [part.title for part in parts for _ in part.headings]
    with workbook(path, [*inputs, *input_paths(study)]) as book:
        book.add_notes("Read me", _read_me(result, parts, panel))
        book.add_table(
            "Features",
            pd.concat([described, values], axis=1).rename_axis("Feature"),
            progress.doing("Writing the workbook"),
            marks=marks,
            frozen_columns=1 + ("label" in parts[0].table),
            formats=[
                "",
                *(form for part in parts for form in part.formats),
                *[amount_format(values.to_numpy())] * len(rows),
            ],
            bands=[parts[0].title, *bands, *[_scale_of_values(result)] * len(rows)],
            above=["Group", *[""] * len(bands), *groups[rows]],
        )
        for name, (_, sets) in set_sheets(result).items():
            _add_sheet(book, name, sets)
        _add_sheet(
            book,
            "Samples",
            described_samples(study).iloc[rows],
            result.processed.raw.samples.columns,
        )
        for name, found in panel.items():
            _add_sheet(book, PANEL_TABLES[name][0], found)
        _add_sheet(book, "Removed", _removed(result))


def _add_sheet(
    book: WorkbookWriter, name: str, table: pd.DataFrame, users: Collection[str] = ()
) -> None:
    formats = [*[""] * len(id_columns(table)), *number_formats(table, users)]
    book.add_table(name, headed(table, users), formats=formats)


def _groups(study: Study) -> Texts:
    """An injection that is no study sample is named by its type."""
    labels = zip(study.types, study.labels("group"), strict=True)
    named = [
        group if kind == "sample" else f"{capitalised(TYPE_NOUNS[kind])} {group}".strip()
        for kind, group in labels
    ]
    return np.array(named, object)


def _scale_of_values(result: Result) -> str:
    what = "Values in the unit of their row" if units_of(result.study).any() else "Intensities"
    how = "processed" if result.processed.adjustments else "as imported"
    return f"{what}, {how} {BAND_OF_VALUES}"


def _removed(result: Result) -> pd.DataFrame:
    titles = {step.kind: step.title for step in result.recipe.steps}
    titles |= {"exclude": "Excluded by hand", "results": "Left out of the results"}
    return result.removed.replace({"step": titles})


def _with_statistics(result: Result) -> list[Analysed]:
    return [
        done
        for done in result.analyses
        if done.status is Status.DONE
        and (main := done.result.tables.get("")) is not None
        and main.index.name == "feature"
        and main.index.is_unique
    ]


def _descriptions(result: Result) -> Iterator[_Part]:
    features, figures = result.study.features, feature_metrics(result.study)
    wanted = (*_FIRST, *_OF_CURVES) if UNIT in features else _FIRST
    first = features.filter(list(wanted))
    is_named = (features["label"] != features.index).any()
    yield _Part.of("", first if is_named else first.drop(columns="label"))
    analyses = _with_statistics(result)
    for done in analyses:
        found = done.result.diagnostic(Comparison)
        own = done.result.tables[""].drop(columns=first.columns, errors="ignore")
        title = analysis_title(done.analysis)
        tables = {f"{title}: {found.main.name}" if found else title: own}
        if found and "contrasts" in done.result.tables:
            tables[f"{title}: other contrasts"] = done.result.tables["contrasts"]
        # Sorting and filtering in Excel name a column by its heading alone.
        lead = f"{done.analysis.shown_name}: " * (len(analyses) > 1)
        for band, table in tables.items():
            table = with_fold_changes(table).reindex(features.index)
            headings = [lead + scaled_heading(name, done) for name in table.columns]
            yield _Part(band, table, headings, list(number_formats(table)))
    if "qc_rsd" in figures:
        figures["d_ratio_robust"] = robust_d_ratio(result.study)
    yield _Part.of("Quality", figures.join(features.filter(["qc_flag"])).filter(list(_FIGURES)))
    nominal = [name for name in features.columns if name.startswith(NOMINAL)]
    rest = features.drop(
        columns=[*first.columns, "qc_flag", QUANTIFIED_BY, *nominal], errors="ignore"
    )
    if "name" in rest and rest["name"].fillna(features["label"]).equals(features["label"]):
        rest = rest.drop(columns="name")
    yield _Part.of(
        "Annotations", rest.dropna(axis=1, how="all"), result.processed.raw.features.columns
    )


def _read_me(result: Result, parts: list[_Part], panel: Iterable[str]) -> Iterator[tuple[str, str]]:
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
        f"The values are {what} on the linear scale, {treatment}. They are not scaled. "
        "Each injection's group stands above its name.",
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
    for done in _with_statistics(result):
        told = [sentence(done.headline), done.result.sentence or done.analysis.sentence()]
        if (found := done.result.diagnostic(Comparison)) and found.main.effect == "log2_fc":
            told.insert(1, sentence(capitalised(found.main.axis.replace("log2 ", ""))))
        told += map(without_advice, done.result.warnings.values())
        yield analysis_title(done.analysis), " ".join(told)
    names = dict.fromkeys(n.rpartition(": ")[2] for part in parts for n in part.table.columns)
    yield from ((heading(name), meaning(name)) for name in names if meaning(name))
    for name, (done, _) in set_sheets(result).items():
        told = [
            done.result.sentence or done.analysis.sentence(),
            *map(without_advice, done.result.warnings.values()),
        ]
        yield f"{name} sheet", " ".join(told)
    yield "Samples sheet", "What is known of each injection, in the order of the value columns."
    yield from ((f"{PANEL_TABLES[name][0]} sheet", PANEL_TABLES[name][1]) for name in panel)
    yield "Removed sheet", "Each injection, feature or value that was left out, and why."
    methods = methods_text(result)
    yield from (("Methods" * (not n), text) for n, text in enumerate(methods.paragraphs))
    if methods.references:
        yield "References", "\n".join(methods.references)
    for source in study.sources:
        yield "Source file", f"{source_name(source)}\nSHA-256 {source.sha256}"
