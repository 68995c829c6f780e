"""A folder into which a raw file comes for each injection, with the compounds to extract."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.assay import RAW_FILE
from metabodesk.core.study.study import Study
from metabodesk.io.importing.saved_choices import options_of
from metabodesk.io.name_matching import without_extension
from metabodesk.io.output import input_paths
from metabodesk.io.raw.compound_list import AdductNeeded, read_compound_list
from metabodesk.io.raw.extraction import FOLDER, extract, noting_folder
from metabodesk.io.raw.faults import CONVERT, Fault
from metabodesk.io.raw.folder import list_raw_files, open_runs
from metabodesk.io.raw.reader import READABLE
from metabodesk.io.watching.feed import Delivery, Feed, require, sheets_at_hand
from metabodesk.io.watching.growth import lost_features
from metabodesk.io.watching.identity import ids_of_files, relabelled
from metabodesk.io.watching.settling import QUIET_SECONDS, Settling

TOLERANCES = ("ppm", "da", "rt_window")
_MOVED = "moved away"


class FolderFeed(Feed):
    """All files are integrated again at each arrival, since their peaks share their bounds. So the
    study is what `extract` would give. Only the new file is read; the others are in the index."""

    def __init__(
        self, folder: Path, compounds: Path, sheets: Sequence[Path], **tolerances: float | None
    ) -> None:
        self.folder, self.compounds = folder.absolute(), compounds.absolute()
        self.name, self.sheets, self.tolerances = self.folder.name, sheets, tolerances
        self._lists = Settling([compounds, *sheets])
        self._files: dict[Path, Settling] = {}  # in the order in which they came
        self._faults: dict[Path, str] = {}
        self._acquired: dict[Path, datetime | None] = {}
        self._again: set[Path] = set()
        self._vacated: set[Path] = set()  # a file has been moved away from there
        self._is_stale, self._trouble = False, ""

    @classmethod
    def of(cls, study: Study) -> Self:
        options = options_of(study)
        folder, compounds = Path(options.pop(FOLDER)), input_paths(study)[0]
        return cls(folder, compounds, sheets_at_hand(study), **options)

    def check(self) -> None:
        if wrong := set(self.tolerances) - set(TOLERANCES):
            raise MetaboDeskError(f"'{min(wrong)}' does not apply to raw files. Leave it out.")
        if wrong := {n for n, v in self.tolerances.items() if v is not None and not 0 < v < np.inf}:
            raise MetaboDeskError(f"{min(wrong)} must be above 0.")
        require(self.folder, *self.sheets)
        with suppress(AdductNeeded):  # the first file will tell the polarity
            read_compound_list(self.compounds)

    def default_recipe(self, study: Study) -> Recipe:
        return Recipe.preset("targeted")

    def deliver(self, known: Study | None, recipe: Recipe, progress: Progress) -> Delivery | None:
        delivery = None
        try:
            whole = self._whole_files(progress)
        except MetaboDeskError as error:
            self.problem = str(error)
            return None
        if (
            self._lists.is_due() or (self._is_stale and self._lists.quiet_seconds >= QUIET_SECONDS)
        ) and whole:
            try:
                delivery = self._extract(whole, known, recipe, progress)
            except MetaboDeskError as error:
                self._trouble = str(error)
            self._is_stale = False
            (self._lists.retry if self._trouble else self._lists.done)()
        self.problem = " ".join(filter(None, [self._trouble, *self._faults.values()]))
        return delivery

    def _whole_files(self, progress: Progress) -> list[Path]:
        listed = sorted(list_raw_files(self.folder).values(), key=lambda path: len(path.parts))
        # A vendor's file lies there while it is acquired, and its conversion follows.
        if not (readable := [path for path in listed if READABLE.fullmatch(path.name)]) and listed:
            raise MetaboDeskError(f"{self.name} has only files in a vendor's format. {CONVERT}")
        for path in readable:
            self._files.setdefault(path, Settling([path]))
        opened = open_runs([path for path in readable if self._files[path].is_due()], progress)
        for path, run in opened.runs.items():
            self._files[path].done()
            # The same time of acquisition shows a file that was only converted or copied again.
            if path in self._acquired and (
                not run.acquired or run.acquired != self._acquired[path]
            ):
                self._again.add(path)
            self._acquired[path], self._is_stale = run.acquired, True
        for path, fault in opened.faults.items():
            self._files[path].retry()
            if fault.fault is not Fault.GROWING:
                self._faults[path] = str(fault)
        there = set(readable)
        self._vacated |= self._acquired.keys() - there
        self._faults = {
            p: f for p, f in self._faults.items() if p in there and p not in opened.runs
        }
        return [path for path, file in self._files.items() if path in there and file.is_done]

    def _extract(
        self, whole: list[Path], known: Study | None, recipe: Recipe, progress: Progress
    ) -> Delivery | None:
        ids = ids_of_files({path: self._acquired[path] for path in whole}, known, self._vacated)
        study, self._trouble = self._with_sheets(
            lambda sheets: extract(
                list(ids), self.compounds, *sheets, progress=progress, **self.tolerances
            )
        )
        runs = open_runs(ids).runs
        if not len(ids) == len(runs) == len(study.samples):
            raise MetaboDeskError("A raw file has changed while it was read.")
        earlier = set(known.samples.index if known else ())
        stems = {own: without_extension(path.name) for path, own in ids.items()}
        taken = earlier | set(stems)
        repeats = {own: stem for own, stem in stems.items() if own != stem and stem in taken}
        again = [own for path, own in ids.items() if path in self._again and own in earlier]
        source = noting_folder(study.sources[0], self.folder, **self.tolerances)
        study = relabelled(study, np.arange(len(ids)), list(stems))
        study = _linked(study, {name: str(path) for path, name in ids.items()})
        study = replace(study, sources=(source, *study.sources[1:]))
        if known:
            lost_features(known, recipe, study, self.compounds.name)
            study = _with_absent(study, known, repeats)
        self._again -= set(whole)
        self._vacated -= set(whole)
        if known and not again and _is_same(known, study):
            return None
        return Delivery(study, repeats, again, RunSet({ids[path]: runs[path] for path in ids}))


def _linked(study: Study, paths: Mapping[str, str]) -> Study:
    """So that a failed injection's chromatograms can be looked at."""
    return replace(
        study,
        samples=study.samples.assign(**{RAW_FILE: pd.Series(paths, dtype="str")}),
        measures={**study.measures, "raw_area": study.to_frame()},
    )


def _is_same(known: Study, new: Study) -> bool:
    return (
        set(new.sources) <= set(known.sources)
        and new.to_frame().equals(known.to_frame())
        and np.array_equal(new.labels(RAW_FILE), known.labels(RAW_FILE))
    )


def _with_absent(new: Study, known: Study, repeats: Collection[str]) -> Study:
    """An injection keeps its values while its file is moved away or is being written over."""
    if not len(absent := known.samples.index.difference(new.samples.index, sort=False)):
        return new

    def stacked(present: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([earlier.loc[absent].reindex(columns=present.columns), present])

    values = stacked(new.to_frame(), known.to_frame()).to_numpy(float)
    samples = pd.concat([known.samples.loc[absent].astype(object), new.samples.astype(object)])
    measures = {name: stacked(new.measure(name), known.measure(name)) for name in new.measures}
    # An injection must not show the signal of the file that has taken its place.
    samples[RAW_FILE] = samples[RAW_FILE].mask(samples.duplicated(RAW_FILE, keep="last"), _MOVED)
    firsts = samples.drop(index=list(repeats))
    if (
        "order" in firsts
        and firsts.duplicated(firsts.columns.intersection(["batch", "order"])).any()
    ):
        # The order was counted among the files that are there.
        samples["order"] = samples.get("acquired", samples["order"]).rank(method="first")
    both = Study.from_arrays(values, samples, new.features, notices=new.notices)
    awaited = tuple(name for name in new.not_acquired if name not in absent)
    return replace(
        both, measures=measures, sources=new.sources, not_acquired=awaited, awaited=new.awaited
    )
