"""What a correction did, whichever method it was."""

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Area, Axis, Chart, Guide, Layer, Numbering
from metabodesk.charts.look import Category
from metabodesk.charts.marks import boxes, diagonal, named_axis
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import some_features, step_input
from metabodesk.charts.views.quality.arrangement import by_order
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.steps.correct.drift import Corrected
from metabodesk.core.study.qc_metrics import measured_linear, measured_log2
from metabodesk.core.study.requirements import BATCHES

_NOTABLE = 1.1  # a change in RSD by less than this factor counts as none


@view("RSD before and after", places={Workspace.STEP: 0}, rank=20)
def correction_rsd(scene: Scene, change: Corrected) -> Chart:
    study = scene.study
    references, samples = study.rows("reference"), study.rows("sample")
    sets = {"QCs": change.qcs, "References": references, "Samples": samples}
    if not (sets := {name: rows for name, rows in sets.items() if rows.sum() >= 3}):
        raise NotApplicable("An RSD needs three QCs, references or study samples.")
    among = scene.choice("In", sets)
    old, new = change.rsd_before, change.rsd_after
    if sets[among.current] is not change.qcs:
        sides = step_input(scene), study
        old, new = (nanstats.rsd(measured_linear(s, sets[among.current])) for s in sides)
    if not (known := (old > 0) & (new > 0)).any():
        raise NotApplicable(f"No feature varies in three or more {among.current}.")
    x, y = (np.log10(np.where(known, rsd.clip(0.1), np.nan)) for rsd in (old, new))
    lower, higher = known & (new * _NOTABLE < old), known & (new > old * _NOTABLE)
    changes = [
        Category(f"{lower.sum():,} lower", "down", lower),
        Category(f"{higher.sum():,} higher", "up", higher),
    ]
    layers: tuple[Layer, ...] = (
        diagonal(np.append(x, y), "No change"),
        *scene.feature_points(study.features.index, x, y, changes, size=5),
    )
    across = Axis("RSD before (%)", numbering=Numbering.LOG10)
    up = Axis("RSD after (%)", numbering=Numbering.LOG10)
    medians = " → ".join(f"{nanstats.median(rsd):.1f}%" for rsd in (old, new))
    caption = f"{among.current}: median RSD {medians}"
    return Chart.single(across, up, layers, caption, (among,))


@view("Size of the correction", places={Workspace.STEP: 1}, rank=30)
def correction_size(scene: Scene, change: Corrected) -> Chart:
    before, after = step_input(scene), scene.study
    cells = np.s_[:, some_features(after)]
    moved = measured_log2(after, cells) - measured_log2(before, cells)
    low, middle, high = (nanstats.quantile(moved, share, axis=1) for share in (0.1, 0.5, 0.9))
    x = (layout := by_order(after)).x
    shown = (after.types != "blank") & ~np.isnan(x + middle)
    bands = []
    for rows in after.batches.values():
        rows = rows[(shown & ~after.excluded)[rows]]
        rows = rows[np.argsort(x[rows], kind="stable")]
        if len(rows) > 1:
            outline = np.append(x[rows], x[rows][::-1]), np.append(low[rows], high[rows][::-1])
            bands.append(Area(*outline, name="80% of features"))
    points = scene.sample_points(after, x, middle, shown, size=5)
    typical = 100 * (np.exp2(nanstats.median(np.abs(moved[after.active_rows]).ravel())) - 1)
    caption = f"Median over features; a typical value moved by {np.nan_to_num(typical):.0f}%"
    return layout.chart(Axis("log2 after / before"), (*bands, Guide("y", 0), *points), caption)


@view("Batch means", places={Workspace.STEP: 1}, rank=40)
def correction_batch_means(scene: Scene, change: Corrected) -> Chart:
    study = scene.study
    BATCHES.check(study)
    sets = {"Samples": study.study_rows, "QCs": change.qcs}
    if not (sets := {name: rows for name, rows in sets.items() if rows.any()}):
        raise NotApplicable("There are neither study samples nor QCs.")
    among = scene.choice("In", sets)
    members = {name: rows[sets[among.current][rows]] for name, rows in study.batches.items()}
    members = {name: rows for name, rows in members.items() if len(rows)}
    x = np.arange(float(len(members)))
    layers: list[Layer] = [Guide("y", 0)]
    typical = []
    sides = (step_input(scene), "Before", "muted", -0.19), (study, "After", "accent", 0.19)
    for side, title, colour, shift in sides:
        logs = measured_log2(side, np.s_[:, some_features(side)])
        means = np.array([nanstats.mean(logs[rows]) for rows in members.values()])
        means -= nanstats.mean(means)
        box, *lines = boxes(x + shift, means, colour, width=0.32)
        layers += [replace(box, name=title), *lines]
        typical.append(np.nan_to_num(100 * (np.exp2(nanstats.median(np.abs(means).ravel())) - 1)))
    axis = named_axis([name or "(none)" for name in members], "Batch")
    caption = "Typical offset of a feature's batch mean: {:.1f}% → {:.1f}%".format(*typical)
    return Chart.single(axis, Axis("log2 batch mean / overall"), layers, caption, (among,))
