"""What a user changes by hand. The raw study stays as it is; these apply on top of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.study import standards
from metabodesk.core.study.assay import in_assay
from metabodesk.core.study.metadata import as_text, feature_table, sample_table
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing


@dataclass(frozen=True, kw_only=True)
class Target(Settings):
    sample: str = param("", "Sample", "A sample's id.")
    feature: str = param("", "Feature", "A feature's id.")
    assay: str = param("", "Assay", "Only the sample's injection in this assay; by default, all.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.sample or self.feature):
            raise MetaboDeskError("It needs a 'sample' or a 'feature'.")

    @property
    def place(self) -> tuple[str, str, str]:
        return self.sample, self.feature, self.assay

    @property
    def named(self) -> str:
        """The sample, or else the feature."""
        return in_assay(self.sample, self.assay) if self.assay else self.sample or self.feature

    @property
    def noun(self) -> str:
        if self.sample and self.feature:
            return "single value"
        return "injection" if self.sample else "feature"


@dataclass(frozen=True, kw_only=True)
class Exclusion(Target):
    """Excludes a sample or a feature; with both, it masks that one value."""

    reason: str = param("", "Reason", "Why it is left out.")


@dataclass(frozen=True, kw_only=True)
class Keep(Target):
    """Keeps a sample or a feature that a filter would remove."""


@dataclass(frozen=True, kw_only=True)
class Edit(Target):
    """Sets one cell of the sample table or the feature table, adding its column if need be."""

    column: str = param("", "Column", "The column's name.")
    value: str = param("", "Value", "The new value; empty for missing.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.column or (self.sample and self.feature):
            raise MetaboDeskError("It needs a 'column', and either a 'sample' or a 'feature'.")


def apply_edits(study: Study, edits: Sequence[Edit], exclusions: Sequence[Exclusion]) -> StepResult:
    """The study as the first step receives it."""
    if study.features.index.empty:
        files = listing(PurePath(source.path).name for source in study.sources)
        raise MetaboDeskError(
            f"{files} holds no table of intensities. Open the feature table first, and any "
            "sample sheet or sequence after it."
        )
    check_ids(study, [*edits, *exclusions])
    study = replace(
        study,
        samples=_edited(study.samples, [e for e in edits if e.sample], sample_table),
        features=_edited(study.features, [e for e in edits if e.feature], feature_table),
    )
    if masks := [e for e in exclusions if e.sample and e.feature]:
        study = masked(study, masks)
    samples = {e.sample: e.reason or "no reason given" for e in exclusions if not e.feature}
    features = {e.feature: e.reason or "no reason given" for e in exclusions if not e.sample}
    outcome = f"{count(len(study.samples), 'injection')} × {count(len(study.features), 'feature')}"
    study = study.excluding(study.samples.index.isin(list(samples)))
    study = study.take_features(~study.features.index.isin(list(features)))
    if study.excluded.all() or study.features.index.empty:
        raise MetaboDeskError("Everything is excluded. Restore an injection or a feature.")
    return StepResult(
        study=study, outcome=outcome, removed_samples=samples, removed_features=features
    )


def masked(study: Study, masks: Sequence[Target]) -> Study:
    """With these cells emptied and marked, as far as it has them."""
    rows = study.samples.index.get_indexer(pd.Index([mask.sample for mask in masks]))
    columns = study.features.index.get_indexer(pd.Index([mask.feature for mask in masks]))
    there = (rows >= 0) & (columns >= 0)
    return study.masking(rows[there], columns[there])


def check_ids(study: Study, targets: Sequence[Target]) -> None:
    """A mistyped id would leave an outlier in without anyone noticing."""
    known = {"sample": study.samples.index, "feature": study.features.index, "assay": study.assays}
    for noun, ids in known.items():
        named = dict.fromkeys(getattr(target, noun) for target in targets)
        if unknown := [name for name in named if name and name not in ids]:
            raise MetaboDeskError(
                f"The recipe names the {noun} {listing(unknown)}, which this study does not have. "
                "Correct the id, or remove that entry from the recipe."
            )


def _edited(
    table: pd.DataFrame, edits: Sequence[Edit], checked: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    if not edits:
        return table
    columns: dict[str, dict[Any, str]] = {}
    for edit in edits:
        if edit.column not in columns:
            cells = table[edit.column].items() if edit.column in table else ()
            columns[edit.column] = {name: as_text(value) for name, value in cells}
        columns[edit.column][edit.sample or edit.feature] = edit.value
    table = table.copy()
    for name, texts in columns.items():
        table[name] = pd.Series(texts)
    return checked(table)


def marking_as_standards(features: Iterable[str], *, standard: bool = True) -> list[Edit]:
    """The recipe edits that mark these features as internal standards, or as none."""
    return [
        Edit(feature=f, column=standards.COLUMN, value="yes" if standard else "no")
        for f in features
    ]
