"""Adds the features of another table of the same samples to a study."""

from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.io.combining import combine
from metabodesk.io.output import source_name
from metabodesk.io.project.update.feature_matching import Tolerances
from metabodesk.io.project.update.retarget import Update, retargeted


def add_features(old: Study, recipe: Recipe, new: Study, tolerances: Tolerances) -> Update:
    """The study keeps its ids. Only the injections that both tables have stay."""
    names = [source_name(s.sources[0]) if s.sources else "the study" for s in (old, new)]
    both = combine([old, new], names, keep_ids=True)
    moved, remarks = retargeted(recipe, set(both.samples.index), {f: f for f in old.features.index})
    said = (notice for notice in both.notices if notice not in (*old.notices, *new.notices))
    return Update(both, moved, (*said, *remarks))
