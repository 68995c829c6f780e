"""The corrections side by side."""

from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Guide, Labels, Layer, Line, Offer, Points
from metabodesk.charts.marks import horizontal_bars, named_axis
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.quality.corrections.candidates import NONE
from metabodesk.core.analyses.quality.corrections.compare_corrections import CompareCorrections
from metabodesk.core.analyses.quality.corrections.measures import PLANTED_FOLD
from metabodesk.core.analyses.quality.corrections.ranking import LEAST_KEPT, RSDS, Ranking
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.wording import listing

# label: column, unit, reading
_MEASURES = {
    "Left-out QC RSD": ("qc_rsd", "%", "Lower is better"),
    "Reference RSD": ("reference_rsd", "%", "Lower is better"),
    "Replicate RSD": ("replicate_rsd", "%", "Lower is better"),
    "D-ratio": ("d_ratio", "%", "Lower is better"),
    "Features under 20%": ("under_20", "%", "By QC RSD; higher is better"),
    "Features under 30%": ("under_30", "%", "By QC RSD; higher is better"),
    "Batch variance left": ("batch_variance", "%", "In the study samples; lower is better"),
    "Planted effect kept": ("effect_kept", "%", "100% is right"),
    "Spike recovery": ("spike_recovery", "%", "100% is right"),
    "Hits gained": ("hits_gained", "", "Against no correction; not used to rank the methods"),
    "Hits lost": ("hits_lost", "", "Against no correction; not used to rank the methods"),
    "Time": ("seconds", " s", "For the features that were tried"),
}
_RSD_LABELS = {label: column for label, (column, _, _) in _MEASURES.items() if column in RSDS}
_ranking_view = partial(view, source=(CompareCorrections,))


@_ranking_view("Best correction", places={Workspace.QUALITY: 0}, rank=70, in_report=True)
def best_correction(scene: Scene, ranking: Ranking) -> Notes:
    table, titles = ranking.table, {n: c.title for n, c in ranking.candidates.items()}
    if not (best := ranking.recommended):
        notes = [Note(ranking.reason, "warn")]
    elif best == ranking.current:
        notes = [Note(f"Keep the recipe: {titles[best]}. {ranking.reason}", "good")]
    else:
        label = "Remove the correction" if best == NONE else f"Use {titles[best]}"
        offer = Offer(label, ranking.candidates[best].put_in)
        notes = [Note(f"Recommended: {titles[best]}. {ranking.reason}", "good", offer=offer)]
    for name, row in table.drop(index=[best], errors="ignore").iterrows():
        text = str(row["title"]) + " (in the recipe)" * (in_use := name == ranking.current)
        if row["objection"]:
            text += f": not recommended, for {row['objection']}"
        elif not np.isnan(row["error"]):
            text += f": {row['error']:.0f}% as much error as without correction"
        use = None if in_use else Offer("Use", ranking.candidates[str(name)].put_in)
        notes.append(Note(f"{text}.", "warn" if in_use and row["objection"] else "info", offer=use))
    for why in dict.fromkeys(ranking.refusals.values()):
        refused = [titles[name] for name, text in ranking.refusals.items() if text == why]
        notes.append(Note(f"Not tried: {listing(refused, 12)}. {why}"))
    if not ranking.real_groups:
        notes.append(Note("With no groups given, the effect was added to every other sample."))
    notes += map(Note, scene.warnings.values())
    return Notes(tuple(notes))


def _statuses(ranking: Ranking) -> list[tuple[str, str, Mask]]:
    """Legend entry, colour and rows of each status that a method can have."""
    names = ranking.table.index
    best, ruled_out = names == ranking.recommended, (ranking.table["objection"] != "").to_numpy()
    statuses = [
        ("Recommended", "good", best),
        ("Usable", "accent", ~best & ~ruled_out & (names != NONE)),
        ("Not recommended", "warn", ruled_out),
        ("", "muted", ~best & (names == NONE)),
    ]
    return [status for status in statuses if status[2].any()]


def _known(table: pd.DataFrame, labels: list[str]) -> list[str]:
    return [label for label in labels if table[_MEASURES[label][0]].notna().any()]


@_ranking_view("Corrections compared", places={Workspace.QUALITY: 1}, rank=70, in_report=True)
def corrections_compared(scene: Scene, ranking: Ranking) -> Chart:
    table = ranking.table
    shown = scene.choice("Measure", _known(table, list(_MEASURES)))
    column, unit, reading = _MEASURES[shown.current]
    values, y = table[column].to_numpy(float), np.arange(float(len(table)))
    known = ~np.isnan(values)
    layers: list[Layer] = [
        horizontal_bars(values, at, colour, name)
        for name, colour, rows in _statuses(ranking)
        if (at := rows & known).any()
    ]
    texts = tuple(f"{value:.1f}{unit}" if unit else f"{value:,.0f}" for value in values[known])
    reach = max(float(values[known].max()), 1.0)
    layers.append(Labels(values[known].clip(0), y[known], texts, side="beside"))
    across = Axis(limits=(min(float(values[known].min()), 0), 1.3 * reach), ticks=())
    down = named_axis(table["title"], inverted=True)
    caption = f"{shown.current}. {reading}"
    return Chart.single(across, down, layers, caption, (shown,))


@_ranking_view("Error and effect kept", places={Workspace.QUALITY: 2}, rank=70)
def kept_and_error(scene: Scene, ranking: Ranking) -> Chart:
    table = ranking.table
    by_repeats = table["error"].notna().any()
    x = table["error" if by_repeats else "batch_variance"].to_numpy(float)
    y = table["effect_kept"].to_numpy(float)
    if not (known := ~np.isnan(x + y)).any():
        raise NotApplicable("This needs study samples, and repeats or batches to judge by.")
    layers: list[Layer] = [Guide("y", LEAST_KEPT, "Minimum")]
    layers += [
        Points(x[at], y[at], colour=colour, size=9, name=name)
        for name, colour, rows in _statuses(ranking)
        if (at := rows & known).any()
    ]
    # Most methods lie close together, where a name would hide the points beside it.
    crowded = (np.abs(x - x[:, None]) < 0.12 * np.ptp(x[known])) & (np.abs(y - y[:, None]) < 1.5)
    important = table.index.isin([NONE, ranking.current, ranking.recommended])
    named = known & (important | (crowded.sum(1) == 1))
    layers.append(Labels(x[named], y[named], tuple(table["title"][named])))
    across = Axis("Error in repeats (% of uncorrected)" if by_repeats else "Batch variance (%)")
    up = Axis("Effect kept (%)", limits=(min(y[known].min(), 92) - 2, max(y[known].max(), 100) + 3))
    effect = f"a planted {PLANTED_FOLD:g}-fold effect"
    caption = f"Best at the top left: little error, and all of {effect}"
    return Chart.single(across, up, layers, caption)


@_ranking_view("RSD by correction", places={Workspace.QUALITY: 3}, rank=70)
def rsd_by_correction(scene: Scene, ranking: Ranking) -> Chart:
    table = ranking.table
    if not (labels := _known(table, list(_RSD_LABELS))):
        raise NotApplicable("An RSD needs three QCs, references or replicates.")
    among = scene.choice("In", labels)
    column = _RSD_LABELS[among.current]
    colours = {NONE: "muted", ranking.current: "accent", ranking.recommended: "good"}
    top = max(1.1 * float(np.nanquantile(ranking.rsds[NONE][column], 0.85)), 1.0)
    x = np.linspace(0, top, 160)
    layers: list[Layer] = [Guide("x", limit) for limit in (20, 30) if limit < top]
    for name in sorted(table.index, key=lambda name: name in colours):
        share = _share_under(ranking.rsds[name][column], x)
        if name in colours:
            layers.append(Line(x, share, colours[name], 2.2, name=ranking.candidates[name].title))
        else:
            layers.append(Line(x, share, "faint", 1, name="Others"))
    across = Axis(f"{among.current} (%)", limits=(0, top))
    up = Axis("Features (%)", limits=(0, 102))
    caption = "Share of features under each RSD"
    return Chart.single(across, up, layers, caption, (among,))


def _share_under(rsds: Floats, limits: Floats) -> Floats:
    known = np.sort(rsds[~np.isnan(rsds)])
    return 100 * np.searchsorted(known, limits) / max(len(known), 1)
