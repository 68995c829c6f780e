"""The volcano plot and the p-value histogram."""

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Guide, Labels, Layer
from metabodesk.charts.comparisons import chosen_contrast, comparison_view, minus_log10
from metabodesk.charts.look import hit_sides
from metabodesk.charts.marks import p_value_bars
from metabodesk.charts.models import feature_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace
from metabodesk.core.analyses.univariate.findings import Comparison, Contrast
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.wording import count


@comparison_view(
    "Volcano", places={Workspace.OVERVIEW: 2, Workspace.STATISTICS: 0}, rank=10, in_report=True
)
def volcano(scene: Scene, comparison: Comparison) -> Chart:
    contrast, choices = chosen_contrast(scene, comparison)
    table, hits = contrast.table, contrast.hits
    x, y = table[contrast.effect].to_numpy(), minus_log10(table["p"])
    words = ("positive", "negative") if contrast.layout.groups is None else ("higher", "lower")
    sides = [
        replace(side, name=f"{side.members.sum():,} {side.name}")
        for side in hit_sides(hits, x, words)
    ]
    top = [row for row in contrast.strongest()[:6] if hits[row] and np.isfinite(x[row])]
    layers: tuple[Layer, ...] = (
        *scene.feature_points(table.index, x, y, sides),
        *_guides(comparison, contrast),
        Labels(x[top], y[top], feature_labels(scene, table.index[top])),
    )
    tested = table["p"].count()
    distinct = count(table["p"][~comparison.cohort.is_copy].count(), "feature")
    caption = f"{contrast.name}: {count(hits.sum(), 'hit')} among {distinct}"
    if contrast is comparison.main:
        caption += f" ({comparison.test.short})"
    if untested := len(table) - tested:
        caption += f"; {untested:,} not testable"
    if hidden := (hits & np.isnan(x)).sum():
        caption += f"; {count(hidden, 'hit')} without a fold change"
    return Chart.single(Axis(contrast.axis), Axis("−log10 p"), layers, caption, choices)


def _q_by_height(contrast: Contrast) -> tuple[Floats, Floats]:
    """Rising -log10 p, with the -log10 q that belongs to it. Above the best feature, one would have
    to pass by itself."""
    tested = contrast.table[["p", "q"]].dropna()
    heights, qs = (np.sort(minus_log10(tested[name])) for name in tested)
    alone = np.log10(max(len(tested), 1))
    top = max(heights.max(initial=0), qs.max(initial=0) + alone)
    return np.r_[0, heights, top, top + 300], np.r_[0, qs, top - alone, top + 300 - alone]


def _guides(comparison: Comparison, contrast: Contrast) -> list[Guide]:
    q = contrast.table["q"].to_numpy()
    size = contrast.table[contrast.effect].abs().fillna(0).to_numpy()
    q_limit, fold_limit = comparison.q_limit, comparison.fold_limit

    heights, qs = _q_by_height(contrast)

    def to_q(at: float) -> float:
        return float(f"{10 ** -np.interp(at, heights, qs):.2g}")

    def to_fold(at: float) -> float:
        return round(abs(at), 2)

    def hits(highest_q: float, least_size: float) -> str:
        return count(((q <= highest_q) & (size >= least_size)).sum(), "hit")

    def q_label(at: float) -> str:
        return f"q = {to_q(at):.2g}: {hits(to_q(at), fold_limit)}"

    def fold_label(at: float) -> str:
        return f"±{to_fold(at):g}: {hits(q_limit, to_fold(at))}"

    folds = sorted({fold_limit, -fold_limit})
    return [
        Guide(
            "y",
            float(np.interp(minus_log10(q_limit), qs, heights)),
            f"q = {q_limit:.2g}",
            "q_limit",
            to_q,
            q_label,
        ),
        *(Guide("x", at, "", "fold_limit", to_fold, fold_label) for at in folds),
    ]


@comparison_view("P-value histogram", places={Workspace.STATISTICS: 3}, rank=10, in_report=True)
def p_histogram(scene: Scene, comparison: Comparison) -> Chart:
    contrast, choices = chosen_contrast(scene, comparison)
    bars, by_chance = p_value_bars(contrast.table["p"])
    tested, flat, upper_half = bars.y1.sum(), by_chance.value, bars.y1[len(bars.y1) // 2 :].sum()
    chance = 3 * np.sqrt(flat)
    if bars.y1[0] > flat + chance:
        reading = "The peak near 0 points to real effects"
        # Storey's pi0 leans on the last few bars, and can fall short even of the hits.
        changed = max(1 - 2 * upper_half / tested, contrast.hits.sum() / tested)
        if changed >= 0.01:
            reading += f", in about {changed:.0%} of features"
    elif upper_half > tested / 2 + 1.5 * np.sqrt(tested) and not contrast.pair:
        reading = "Too many large p-values: a covariate may be missing, or the test is conservative"
    else:
        reading = "No more small p-values than chance gives"
    across = Axis(f"p, {contrast.name}", limits=(0, 1))
    return Chart.single(across, Axis("Features"), (bars, by_chance), reading, choices)
