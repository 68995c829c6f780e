"""How well a model predicts a later table whose sheet has the answers."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.predictions import Performance
from metabodesk.core.analyses.models.sample_split import SampleSplit
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing


def with_known_outcomes(joined: Study, known: Study, columns: Iterable[str]) -> Study:
    """These columns as the project has them: text among its numbers is a gap, and a label that
    differs from one of its own only in case is that one."""
    samples = joined.samples.copy()
    for name in known.samples.columns.intersection(list(columns)):
        if known.samples[name].dtype.kind in "fi":
            samples[name] = pd.to_numeric(samples[name], errors="coerce")
            continue
        levels = known.levels(name, np.ones(len(known.samples), bool))
        spelling = {level.casefold(): level for level in levels}
        labels = (x if x in levels else spelling.get(x.casefold(), x) for x in joined.labels(name))
        samples[name] = pd.array([label or None for label in labels], "str")
    return replace(joined, samples=samples)


def external_score(
    cohort: SampleSplit, table: pd.DataFrame, as_given: Study
) -> tuple[str, dict[str, str]]:
    """A sentence, and warnings on the samples that it leaves out. `table` has the cohort's
    unlabelled rows, under the ids of the new table."""
    rows, doubts = cohort.unlabelled_rows, {}
    given, known = as_given.labels(cohort.column)[rows], table["observed"].notna().to_numpy()
    if (odd := ~known & (given != "")).any():
        what = "one of the model's groups" if cohort.classes else "a number"
        cells = (f"{name} ('{x}')" for name, x in zip(table.index[odd], given[odd], strict=True))
        doubts["unknown_label"] = f"Not scored, as their {cohort.column} is not {what}: "
        doubts["unknown_label"] += f"{listing(cells)}."
    names = as_given.samples.index.to_numpy(object, copy=True)
    names[rows] = table.index
    subjects = as_given.labels("subject")
    subjects = np.array([x.casefold() for x in np.where(subjects == "", names, subjects)])
    if (seen := known & np.isin(subjects[rows], subjects[cohort.rows])).any():
        doubts["seen_subjects"] = (
            f"Not scored, as the model learnt from the same subjects: {count(seen.sum(), 'sample')}"
            f" ({listing(table.index[seen])}). If they are other subjects, give them other ids."
        )
    if not (scored := known & ~seen & table["predicted"].notna().to_numpy()).any():
        return "", doubts
    columns = [f"probability_{name}" for name in cohort.classes] or ["predicted"]
    predicted = table[columns].to_numpy()[None, scored]
    figures = Performance("", cohort.outcome(rows[scored]), predicted, False).figures
    if not cohort.classes:
        how = "RMSE {rmse:.3g}".format(**figures)
    else:
        how = "AUC {auc:.2f}, ".format(**figures) * (figures["auc"] >= 0)
        how += "balanced accuracy {balanced_accuracy:.0%}".format(**figures)
    return f"On the {scored.sum():,} with a known {cohort.column}: {how}.", doubts
