"""Links a study's injections to the raw files of a folder."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import pandas as pd

from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.linked import RawFiles, raw_paths
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.survey import TableScale, survey, with_measures
from metabodesk.core.recipe.assays import one_assay
from metabodesk.core.recipe.edits import Edit, apply_edits
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.assay import RAW_FILE
from metabodesk.core.study.metadata import feature_table, sample_table
from metabodesk.core.study.requirements import ORDER
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.io.combining import with_assay
from metabodesk.io.name_matching import match_names
from metabodesk.io.output import FilePath
from metabodesk.io.project.update.retarget import Update
from metabodesk.io.raw.example import restore_example_files
from metabodesk.io.raw.faults import RawFileError
from metabodesk.io.raw.folder import list_raw_files, open_runs
from metabodesk.io.raw.index import RawIndex

_MOST_NAMED = 20
_CONVERTED = "The raw files show that the table's times were seconds. They are now minutes."


@dataclass(frozen=True)
class Matching:
    paths: Mapping[str, Path]  # by sample id
    column: str  # whose names matched; empty for the ids
    without_file: tuple[str, ...]
    without_injection: tuple[str, ...]

    @property
    def remarks(self) -> list[str]:
        injections = count(len(self.paths) + len(self.without_file), "injection")
        by = f", by the column '{self.column}'" * bool(self.column)
        said = [f"Found the raw files of {len(self.paths):,} of {injections}{by}."]
        for names, what in (
            (self.without_file, "Injections without a file here"),
            (self.without_injection, "Files without an injection"),
        ):
            said += [f"{what} ({len(names):,}): {listing(names, _MOST_NAMED)}."] * bool(names)
        return said


def match_files(study: Study, folder: FilePath) -> Matching:
    """By the injections' ids, or by the sample column that names more of the files."""
    if not (files := list_raw_files(folder)):
        raise MetaboDeskError(
            f"{folder} holds no mzML, mzXML or netCDF file. Choose another folder."
        )
    ids = study.samples.index

    def matched(names: Iterable[str]) -> dict[str, str]:
        named = pd.Series(list(names), ids).drop_duplicates(keep=False)
        pairs = match_names(named.tolist(), list(files))
        return {str(sample): pairs[name] for sample, name in named.items() if name in pairs}

    # A column of numbers, such as the order, would match files that are numbered some other way.
    texts = study.samples.select_dtypes(exclude="number").columns
    tried = {"": matched(ids)} | {name: matched(study.labels(name)) for name in texts}
    column = max(tried, key=lambda name: len(tried[name]))
    if not (pairs := tried[column]):
        raise MetaboDeskError(
            f"No file ({listing(files, 3)}) is named like an injection ({listing(ids, 3)}). Choose "
            "another folder, or add a column with the files' names to the sample sheet."
        )
    used = set(pairs.values())
    return Matching(
        {sample: files[name].absolute() for sample, name in pairs.items()},
        column,
        tuple(sample for sample in ids if sample not in pairs),
        tuple(path.name for name, path in files.items() if name not in used),
    )


def open_files(paths: Iterable[str], progress: Progress = UNWATCHED) -> RawFiles:
    """Through the index. One that cannot be read stops no other."""
    named = {Path(path): path for path in paths}
    restore_example_files(named, progress)
    opened = open_runs(named, progress)
    return RawFiles(
        {named[path]: run for path, run in opened.runs.items()},
        {named[path]: str(fault) for path, fault in opened.faults.items()},
    )


def are_indexed(paths: Iterable[str]) -> bool:
    """Whether all these files are there, and opening them would read none."""
    index = RawIndex()
    with suppress(RawFileError):
        return all(index.entry(Path(path)).exists() for path in paths)
    return False


@dataclass(frozen=True, eq=False)
class Linked:
    study: Study
    files: RawFiles
    is_ordered: bool  # by the acquisition times
    had_seconds: bool  # as its retention times
    problems: tuple[str, ...]

    @property
    def remarks(self) -> list[str]:
        ordered = ["The injection order is that of the raw files' acquisition times."]
        return [*self.problems, *ordered * self.is_ordered, *[_CONVERTED] * self.had_seconds]

    def within(self, whole: Study, recipe: Recipe, assay: str, matching: Matching) -> Update:
        """Of the study that it is an assay of. Edits that would hide what it has filled in go."""
        columns = (RAW_FILE, "order") if self.is_ordered else (RAW_FILE,)

        def hides(edit: Edit) -> bool:
            is_here = edit.sample in matching.paths and edit.assay in ("", assay)
            return is_here and edit.column in columns

        recipe = replace(recipe, edits=tuple(edit for edit in recipe.edits if not hides(edit)))
        said = (f"{assay}: " * bool(assay) + text for text in (*matching.remarks, *self.remarks))
        return Update(with_assay(whole, assay, self.study), recipe, tuple(said))


def link(study: Study, matching: Matching, order: bool, progress: Progress = UNWATCHED) -> Linked:
    """Injections that have no file in this folder keep the one that they had."""
    paths = raw_paths(study) | {sample: str(path) for sample, path in matching.paths.items()}
    files = open_files(paths.values(), progress.between(0, 0.8))
    problems = list(files.faults.values())
    if len(problems) > _MOST_NAMED:
        problems[_MOST_NAMED:] = [f"{len(problems) - _MOST_NAMED:,} more cannot be read."]
    if not files.runs:
        raise MetaboDeskError(f"No raw file could be read. {problems[0]}")
    cells = dict(zip(study.samples.index, study.labels(RAW_FILE), strict=True))
    study = _with_column(study, RAW_FILE, pd.Series(cells | paths))
    runs, is_ordered = files.of(study), False
    if order:
        try:
            study, is_ordered = _with_column(study, "order", _acquisition_order(study, runs)), True
        except NotApplicable as reason:
            problems.append(str(reason))
    if had_seconds := _has_seconds(study, runs):
        study = _in_minutes(study)
    # Areas from files that were linked before say nothing of these.
    study = replace(study, measures={n: m for n, m in study.measures.items() if n != "raw_area"})
    study = with_measures(study, found := survey(study, runs, progress.between(0.8, 1)))
    if not found:
        problems.append("No feature has an m/z, so only the total chromatograms can be shown.")
    else:
        try:
            TableScale.of(study).check()
        except NotApplicable as reason:
            problems.append(str(reason))
    return Linked(study, files, is_ordered, had_seconds, tuple(problems))


def _with_column(study: Study, name: str, cells: pd.Series) -> Study:
    return replace(study, samples=sample_table(study.samples.assign(**{name: cells})))


def _has_seconds(study: Study, runs: RunSet) -> bool:
    """A table need not name its unit, but its peaks cannot come after the runs have ended."""
    rt = pd.to_numeric(study.features.reindex(columns=["rt"])["rt"], errors="coerce").median()
    end = max(run.tic().index.to_numpy().max(initial=0) for run in runs.runs.values())
    return bool(rt > 2 * end > rt / 30)


def _in_minutes(study: Study) -> Study:
    features = study.features
    is_named = features["label"] != feature_table(features.filter(["mz", "rt"]))["label"]
    features = features.assign(rt=features["rt"] / 60, label=features["label"].where(is_named))
    times = {n: study.measures[n] / 60 for n in ("rt", "width") if n in study.measures}
    study = replace(
        study, measures={**study.measures, **times}, notices=(*study.notices, _CONVERTED)
    )
    return replace(study, features=feature_table(features))


def _acquisition_order(study: Study, runs: RunSet) -> pd.Series[float]:
    times = pd.Series({name: run.acquired for name, run in runs.runs.items() if run.acquired})
    refusal = "The injection order was not taken from the files: "
    if len(lacking := study.samples.index.difference(times.index, sort=False)):
        raise NotApplicable(f"{refusal}there is no acquisition time for {listing(lacking, 3)}.")
    if len(twins := times.index[times.duplicated(keep=False)]):
        raise NotApplicable(f"{refusal}{listing(twins, 3)} have the same acquisition time.")
    return times.rank()


def link_folders(
    study: Study,
    recipe: Recipe,
    folders: Sequence[FilePath],
    order: bool | None = None,
    progress: Progress = UNWATCHED,
) -> Update:
    """One folder for each assay in turn, or one that holds the files of all."""
    assays, said = list(study.assays) or [""], list[str]()
    if len(folders) not in (1, len(assays)):
        has = f"the assays {listing(assays)}" if study.assays else "one assay"
        raise MetaboDeskError(
            f"The study has {has}. Give one folder of raw files, or one for each."
        )
    for number, (assay, folder) in enumerate(zip(assays, cycle(folders))):
        part, own = one_assay(study, recipe, assay)
        edited = apply_edits(part, own.edits, ()).study
        matching = match_files(edited, folder)
        wants_order = not ORDER.is_met(edited) if order is None else order
        linked = link(part, matching, wants_order, progress.part(number, len(assays)))
        update = linked.within(study, recipe, assay, matching)
        study, recipe = update.study, update.recipe
        said += update.changes
    return Update(study, recipe, tuple(said))


def link_raw(
    study: Study, *folders: FilePath, order: bool | None = None, progress: Progress = UNWATCHED
) -> Study:
    """Return the study with its injections linked to raw files, which are matched by name.

    Its sample column `raw_file` has the paths, and its `notices` say what did not match. The
    retention time, width and mass error of its strongest features are measured; see `measure`.

    study: A Study.
    folders: That of its mzML, mzXML or netCDF files. Several assays may have one each, in turn.
    order: Take the injection order from the acquisition times. By default, if the study has none.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> study = md.link_raw(md.read("table.csv", "samples.csv"), "linked")
    >>> study.samples["raw_file"].count().item()
    1
    """
    update = link_folders(study, Recipe(), folders, order, progress)
    return replace(update.study, notices=tuple(dict.fromkeys((*study.notices, *update.changes))))
