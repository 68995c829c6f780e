"""How a study's assays fit together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Offer
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.numerics import nanstats
from metabodesk.core.recipe.advice import insertion_index
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.steps.filter.assays import MergeAssays
from metabodesk.core.steps.transform.scaling import Scaling
from metabodesk.core.study.qc_metrics import feature_metrics
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

_DOMINANT = 2.0  # times the smallest assay's variance


@view("Assays", places={Workspace.OVERVIEW: 3}, rank=15, of_assays=True)
def assays(scene: Scene, processed: Processed) -> Notes:
    study, notes = scene.study, []
    for name, part in processed.assays.items():
        own, absent = part.study, study.samples.index[study.study_rows & ~study.rows_of(name)]
        text = f"{name}: {count(len(own.features), 'feature')} in {own.study_rows.sum():,} samples"
        if "qc_rsd" in (figures := feature_metrics(own)):
            text += f", median QC RSD {figures['qc_rsd'].median():.1f}%"
        text += f". It lacks {listing(absent)}." if len(absent) else "."
        notes.append(Note(text, "warn" if len(absent) else "good", samples=tuple(absent)))
        if "order" not in own.samples:
            notes.append(Note(f"{name} has no injection order, so its drift stays.", "warn"))
    return Notes((*notes, *_weights(study, processed), *_doubles(study, processed)))


def _weights(study: Study, processed: Processed) -> Iterator[Note]:
    variances = np.nan_to_num(nanstats.sd(study.values[study.study_rows]) ** 2)
    sums = {name: variances[study.features_of(name)].sum() for name in processed.assays}
    if study.before_scaling is None or max(sums.values()) <= _DOMINANT * min(sums.values()):
        return

    def weigh(recipe: Recipe) -> Recipe:
        steps = (
            replace(s, equal_assays=True) if isinstance(s, Scaling) else s for s in recipe.steps
        )
        return replace(recipe, steps=tuple(steps))

    largest = max(sums, key=sums.__getitem__)
    text = (
        f"{largest} holds {sums[largest] / variances.sum():.0%} of the variance, so PCA and models "
        "mostly show that assay."
    )
    yield Note(text, "warn", offer=Offer("Give each assay equal weight", weigh))


def _doubles(study: Study, processed: Processed) -> Iterator[Note]:
    step = MergeAssays()
    if any(isinstance(other, MergeAssays) for other in processed.recipe.steps):
        return

    def merge(recipe: Recipe) -> Recipe:
        place = insertion_index(recipe.steps, step)
        return replace(recipe, steps=(*recipe.steps[:place], step, *recipe.steps[place:]))

    if doubles := tuple(step.fit(study, Context()).reasons):
        text = f"Measured in two assays, and so counted twice: {count(len(doubles), 'compound')}."
        yield Note(text, features=doubles, offer=Offer("Keep the more precise of each", merge))
