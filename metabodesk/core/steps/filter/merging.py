"""Steps that merge rows or columns."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.filter.metadata import feature_column
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study.metadata import as_text, feature_table
from metabodesk.core.study.qc_metrics import replicate_sets
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.study.units import UNIT, units_of
from metabodesk.core.wording import count, listing, natural_key


@dataclass(frozen=True, eq=False)
class Replicates:
    sets: list[Ints]  # rows, in run order: the first of each receives the average


@dataclass(frozen=True, eq=False)
class Classes:
    members: dict[str, Ints]  # columns of the study that went in, by class


@dataclass(frozen=True, kw_only=True)
class AverageReplicates(Step[Replicates]):
    """Averages repeated injections of a study sample, never across groups or times.

    The first injection of each set receives the average, and the others are set aside.
    """

    kind: ClassVar = "average_replicates"
    title: ClassVar = "Average replicates"
    phase: ClassVar = Phase.FILTER
    requires: ClassVar = (UNSCALED,)

    column: str = param(
        "subject", "Column", "Replicates have the same value in it.", picks=Picks.SAMPLE_COLUMN
    )

    def fit(self, study: Study, context: Context) -> Replicates:
        context.progress()
        names = study.column(self.column).mask(study.samples.index.isin(context.kept_samples))
        return Replicates(
            replicate_sets(replace(study, samples=study.samples.assign(subject=names)))
        )

    def apply(self, study: Study, fit: Replicates, context: Context) -> StepResult:
        if not fit.sets:
            sentence = "There were no technical replicates to average."
            return StepResult(study=study, outcome="No replicates", sentence=sentence)
        values, origin = study.values.copy(), study.origin.copy()
        ids, sizes = study.samples.index, np.ones(len(values))
        removed: dict[str, str] = {}
        for number, rows in enumerate(fit.sets):
            context.progress(number / len(fit.sets))
            measured = study.measured(rows)
            counts = (measured | ~measured.any(0)) & ~np.isnan(study.values[rows])
            values[rows[0]] = nanstats.mean(np.where(counts, study.values[rows], np.nan))
            origin[rows[0]] = _surest(study.origin[rows], counts, axis=0)
            sizes[rows[0]] = len(rows)
            removed |= dict.fromkeys(ids[rows[1:]], f"averaged into {ids[rows[0]]}")
        samples = study.samples.assign(injections_averaged=sizes)
        # An average has no single injection's error any more.
        divisors = tuple(d for d in study.divisors if not d.from_other_features)
        merged = study.with_values(values, origin=origin, samples=samples, divisors=divisors)
        injections = count(len(removed) + len(fit.sets), "injection")
        return StepResult(
            study=merged.excluding(ids.isin(list(removed))),
            outcome=f"{injections} into {len(fit.sets):,}",
            removed_samples=removed,
            diagnostics=(fit,),
        )

    def sentence(self) -> str:
        return f"Technical replicates (injections of the same {self.column}) were averaged."


@dataclass(frozen=True, kw_only=True)
class SumFeatures(Step[Classes]):
    """Adds up the intensities of features that share an annotation, such as a lipid class."""

    kind: ClassVar = "sum_features"
    title: ClassVar = "Sum by class"
    phase: ClassVar = Phase.FILTER
    requires: ClassVar = (UNSCALED, INTENSITIES)

    column: str = param("class", "Column", "Of the feature table.", picks=Picks.FEATURE_COLUMN)
    keep_others: bool = param(False, "Keep the rest", "Features without an annotation stay.")

    def fit(self, study: Study, context: Context) -> Classes:
        labels = feature_column(study, self.column).map(as_text)
        members = labels.groupby(labels.to_numpy()).indices
        if not (names := sorted(set(labels) - {""}, key=natural_key)):
            raise NotApplicable(f"The feature column '{self.column}' is empty. Choose another.")
        return Classes({name: np.asarray(members[name]) for name in names})

    def apply(self, study: Study, fit: Classes, context: Context) -> StepResult:
        ids = study.features.index
        sums: list[Floats] = []
        origins, partial = [], 0
        reasons = {} if self.keep_others else dict.fromkeys(ids, f"has no {self.column}")
        for name, columns in fit.members.items():
            context.progress(len(sums) / len(fit.members))
            linear = study.linear((slice(None), columns))
            present = ~np.isnan(linear)
            sums.append(np.where(present.any(1), linear.sum(1, where=present), np.nan))
            origins.append(_surest(study.origin[:, columns], present, axis=1))
            partial += int(np.sum(present.any(1) & ~present.all(1) & study.active_rows))
            reasons |= dict.fromkeys(ids[columns], f"summed into {name}")
        removed = {name: why for name, why in reasons.items() if name not in context.kept_features}
        stays = ~ids.isin(list(removed))
        classes = pd.DataFrame(
            {"features_summed": [len(columns) for columns in fit.members.values()]},
            [f"{name} (sum)" if name in ids else name for name in fit.members],
        ).assign(**{self.column: list(fit.members)})
        classes[UNIT] = _units(study, fit)
        summed = study.with_values(
            np.hstack([study.scale.from_linear(np.column_stack(sums)), study.values[:, stays]]),
            origin=np.hstack([np.column_stack(origins), study.origin[:, stays]]),
            divisors=(),
            features=feature_table(
                pd.concat([classes, study.features[stays]]).dropna(axis=1, how="all")
            ),
        )
        warning = f"A gap counted as zero in {count(partial, 'sum')}. Impute before this step."
        return StepResult(
            study=summed,
            outcome=count(len(classes), "class", "classes"),
            removed_features=removed,
            warnings={"gaps_in_sums": warning} if partial else {},
            diagnostics=(fit,),
        )

    def sentence(self) -> str:
        return f"Intensities were summed over features of the same {self.column}."


def _units(study: Study, classes: Classes) -> list[str | None]:
    units = units_of(study)
    for name, columns in classes.members.items():
        if len(own := sorted({unit or "intensities" for unit in units[columns]})) > 1:
            raise MetaboDeskError(f"{name} cannot be summed, since it has {listing(own)}.")
    return [units[columns[0]] or None for columns in classes.members.values()]


def _surest(origins: Ints, counted: Mask, axis: int) -> Ints:
    """The origin of a merged value is the best among those of its parts."""
    best = origins.min(axis, where=counted, initial=max(Origin))
    merged: Ints = np.where(counted.any(axis), best, origins.min(axis)).astype(np.uint8)
    return merged
