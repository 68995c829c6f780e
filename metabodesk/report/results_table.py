"""The table of an analysis's features, with the strongest evidence first."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.headings import heading
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.study.study import Study
from metabodesk.core.wording import capitalised
from metabodesk.report.columns import scaled_heading, with_fold_changes
from metabodesk.report.document import Block, Paragraph, cell_text, frame_table

_FEWEST_ROWS, _MOST_ROWS = 10, 20  # on paper; between these, as many as there are hits
_RANKED_BY = {"p": True, "vip": False, "importance": False, "auc": False}  # column: ascending
_EFFECTS = ("fold_change", "hazard_ratio", "difference", "slope", "r", "auc")
_WITH_INTERVALS = ("fold_change", "hazard_ratio", "r", "auc")
_PLACES = {"mz": "{:.4f}", "rt": "{:.2f}"}


def ranked_features(done: Analysed) -> pd.DataFrame | None:
    """The main table with the strongest evidence first."""
    if found := done.result.diagnostic(Comparison):
        return found.main.table.iloc[found.main.strongest()]
    table = done.result.tables.get("")
    if table is not None and table.index.name == "feature":
        for column, ascending in _RANKED_BY.items():
            if column in table:
                known = table.dropna(subset=column)
                return known.sort_values(column, ascending=ascending, kind="stable")
    return None


def results_table(done: Analysed, ranked: pd.DataFrame, study: Study) -> Iterator[Block]:
    figures, found = with_fold_changes(ranked), done.result.diagnostic(Comparison)
    table = identities(study, ranked.index)
    effects = [name for name in _EFFECTS if name in figures]
    if found:  # the one that decides the hits, and that the plots show
        effects = [name for name in effects if name == found.main.effect] or effects
    elif not effects and "p" not in figures:
        return  # a model's bar chart has shown as much
    for effect in effects[:1]:
        table[scaled_heading(effect, done)] = figures[effect].to_numpy()
        bounds = figures.filter([f"{effect}_low", f"{effect}_high"])
        if effect in _WITH_INTERVALS and bounds.shape[1] == 2 and bounds.count().all():
            limits = (map(cell_text, pair) for pair in bounds.to_numpy().tolist())
            table["95% interval"] = [f"{low} to {high}" * bool(low) for low, high in limits]
    for name in figures.filter(["largest", "higher_in", "p", "q"]):
        table[heading(str(name))] = figures[name].to_numpy()
    lead, hits = "The features, with the strongest evidence first.", 0
    if found:
        hits = found.main.hits.sum()
        table["Hit"] = np.where(np.arange(len(table)) < hits, "yes", "no")
        if effects[:1] == ["fold_change"]:
            ratio = capitalised(found.main.axis.replace("log2 ", ""))
            lead += f" {ratio}: 2 is twice as high, and 0.5 half as high."
        lead += " q is p adjusted for the number of features."
    if "note" in figures and figures["note"].fillna("").any():
        table["Note"] = figures["note"].to_numpy()
    yield Paragraph(lead, "lead")
    yield replace(frame_table(table), first=int(np.clip(hits, _FEWEST_ROWS, _MOST_ROWS)))


def identities(study: Study, ids: pd.Index) -> pd.DataFrame:
    """What a reader knows each feature by."""
    features = study.features.reindex(ids)
    table = pd.DataFrame({"Feature": features["label"].to_numpy()})
    if (features["label"] != ids).any():
        table["Id"] = ids
    for name, form in _PLACES.items():
        if name in features and features[name].dtype.kind in "if" and features[name].count():
            table[heading(name)] = features[name].map(form.format, na_action="ignore").to_numpy()
    return table
