"""Applies a project's recipe and models to a table that was measured later."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.base import Model
from metabodesk.core.analyses.models.predictions import (
    MOST_IMPUTED,
    Predictions,
    distrust,
    not_predicted,
)
from metabodesk.core.analyses.models.verdict import ModelVerdict
from metabodesk.core.engine.carrying import carry
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.recipe.assays import with_shared_ids
from metabodesk.core.recipe.processed import Status
from metabodesk.core.study.joining import split_assays
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.io.project.external_validation import external_score, with_known_outcomes
from metabodesk.io.project.project_file import Project
from metabodesk.io.project.update.append import append_batch
from metabodesk.io.project.update.assays import in_one_assay, unprefixed
from metabodesk.io.project.update.feature_matching import Tolerances, match_features


@dataclass(frozen=True, eq=False)
class Predicted:
    tables: dict[str, pd.DataFrame]  # by model, a row for each new study sample
    remarks: tuple[str, ...]
    warnings: dict[str, str]

    def summary(self) -> str:
        return "\n".join([*self.remarks, *(f"Warning: {text}" for text in self.warnings.values())])

    def table(self) -> pd.DataFrame:
        """All models' predictions, one below the other."""
        return pd.concat(self.tables, names=["model"]).reset_index("model")


def predict(
    project: Project,
    new: Study,
    *,
    ppm: float = Tolerances.ppm,
    minutes: float = Tolerances.minutes,
    progress: Progress = UNWATCHED,
) -> Predicted:
    r"""Predict the samples of a later table with each model of a project.

    Returns `tables` by model, `warnings` and a `summary()`.

    project: From `load_project`. Its recipe has at least one model.
    new: The raw data, from `read`, with their own QCs if the recipe corrects by QCs.
    ppm, minutes: How far a feature's m/z and retention time may have moved.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> study = md.read("table.csv", "samples.csv")
    >>> later = (study.samples["batch"] == study.samples["batch"].max()).to_numpy()
    >>> recipe = md.Recipe.from_toml("[[analysis]]\nkind = 'plsda'")
    >>> project = md.Project(study.take_samples(~later), recipe)
    >>> found = md.predict(project, study.take_samples(later))
    >>> found.tables["plsda"]["predicted"].notna().all().item()
    True
    """
    recipe, pipeline = with_shared_ids(project.recipe, project.study), Pipeline()
    if not (models := [a for a in recipe.analyses if isinstance(a, Model) and a.enabled]):
        raise MetaboDeskError(
            "The project has no model to predict with. Add one, such as PLS-DA or Classifier."
        )
    joined, remarks = _appended(project, new, Tolerances(ppm=ppm, minutes=minutes))
    fitted = pipeline.process(project.study, recipe, progress.part(0, 3))
    fitted.check()
    (edited := pipeline.process(joined, replace(recipe, steps=()))).check()
    columns = {model.column for model in models}
    columns.update(name for step in recipe.steps for name in step.outcome_columns)
    raw = {
        name: with_known_outcomes(_masking(own.raw, project.study), fitted.each[name].raw, columns)
        for name, own in edited.each.items()
    }
    carried = carry(fitted, raw, progress.part(1, 3))

    study, warnings = carried.processed.study, dict(carried.warnings)
    ids = study.samples.index
    wanted = (study.types == "sample") & ~ids.isin(project.study.samples.index)
    lacking = {
        name: f"not in the assay {assay}"
        for assay in study.assays
        for name in ids[wanted & ~study.rows_of(assay)]
    }
    if left_out := lacking | carried.failed:
        told = listing(f"{name} ({why})" for name, why in left_out.items())
        warnings["left_out"] = f"Left out: {told}."
    if not (samples := tuple(ids[wanted & ~ids.isin(list(left_out))])):
        raise MetaboDeskError(
            f"The new table has no study sample to predict. {warnings.get('left_out', '')}".strip()
        )
    # Appending renames a sample whose id the project has too.
    own_ids = dict(zip(ids[len(project.study.samples) :], new.samples.index, strict=False))
    found = Predicted({}, tuple(remarks), warnings)
    for number, model in enumerate(models):
        quick = replace(model.preview() or model, new_samples=samples)
        part = progress.part(2, 3).part(number, len(models))
        done = pipeline.analyse(carried.processed, quick, part)
        found = _with_model(found, done, study, edited.study, {} if study.assays else own_ids)
    if not found.tables:
        raise MetaboDeskError(" ".join(warnings[model.table_name()] for model in models))
    return found


def _appended(project: Project, new: Study, tolerances: Tolerances) -> tuple[Study, list[str]]:
    """The project's study with the new rows, and remarks."""
    study, remarks = project.study, list[str]()
    if set(new.assays) != set(study.assays):
        told = (listing(each.assays) or "only one" for each in (study, new))
        raise MetaboDeskError(
            "The project and the new data must have the same assays, but the project has "
            "{} and the new data {}.".format(*told)
        )
    for name, part in (split_assays(new) if new.assays else {"": new}).items():
        old, alike = in_one_assay(study, name, part := unprefixed(name, part))
        remarks += match_features(old.features, alike.features, tolerances).remarks
        study = append_batch(study, project.recipe, part, tolerances, name).study
    return study, remarks


def _masking(raw: Study, known: Study) -> Study:
    """A feature without a value in any new injection was not measured, whether or not the table
    lists it, and so is not imputed as low."""
    new = np.flatnonzero(~raw.samples.index.isin(known.samples.index))
    rows, columns = np.meshgrid(new, np.flatnonzero(~np.nan_to_num(raw.values[new]).any(0)))
    return raw.masking(rows, columns)


def _with_model(
    found: Predicted, done: Analysed, study: Study, as_given: Study, ids: dict[str, str]
) -> Predicted:
    name, warnings = done.analysis.table_name(), found.warnings
    if done.status is not Status.DONE:
        warnings[name] = f"{name} cannot run. {done.result.outcome}"
        return found
    predictions = done.require(Predictions)
    weights = predictions.importance
    absent = ~study.measured(predictions.cohort.unlabelled_rows).any(0)
    lost = weights[weights.index.isin(study.features.index.to_numpy()[absent]) & (weights > 0)]
    lost = lost.sort_values(ascending=False)
    if len(lost):
        share = lost.sum() / weights.sum()
        text = (
            f"The new table has no values for {count(len(lost), 'feature')} of {name}, with "
            f"{share:.0%} of its importance: {listing(study.feature_names(lost.index), 3)}."
        )
        if share > MOST_IMPUTED:
            warnings[name] = f"{text} That is too much to predict without."
            return found
        warnings[f"{name}.absent"] = f"{text} They were filled in."
    table = predictions.table.query("set == 'unlabelled'").drop(columns="set")
    table = table.assign(unlike_training=table["distance"] > 1).rename(index=ids)
    if len(unmeasured := table.index[table["predicted"].isna()]):
        warnings[f"{name}.not_predicted"] = f"{name}: {not_predicted(unmeasured)}"
    if len(far := table.index[table["unlike_training"]]):
        warnings[f"{name}.outside_model"] = f"{name}: {distrust(far)}"
        if len(far) > len(table) / 2:
            warnings[f"{name}.outside_model"] += (
                " That is most of them, so doubt the others too. Check that the new table has "
                "the project's units and scale."
            )
    if done.require(ModelVerdict).level == "bad":
        warnings[f"{name}.unproven"] = f"{name} fails its own validation, so do not trust it."
    found.tables[name] = table
    score, doubts = external_score(predictions.cohort, table, as_given)
    warnings |= {f"{name}.{key}": f"{name}: {text}" for key, text in doubts.items()}
    sizes = table["predicted"].value_counts()
    said = f"{name}: predicted {predictions.cohort.column} for {count(sizes.sum(), 'sample')}"
    if predictions.cohort.classes and len(sizes):
        said += f" ({listing(f'{size:,} {group}' for group, size in sizes.items())})"
    return replace(found, remarks=(*found.remarks, f"{said}. {score}".strip()))
