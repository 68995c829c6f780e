"""How the files beside it were written, from made-up data, by MetaboDesk 0.1.0 (commit 5c6ed2d).

It runs only with that version on the path. Never write them again with a later one: they stand
for the files that users already have.
"""

import gc
import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from metabodesk.core.catalogue import analysis_kinds, step_kinds
from metabodesk.core.edits import Edit, Exclusion, Keep
from metabodesk.gui.projects.session import session
from metabodesk.gui.window import Window
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

import metabodesk as md
from metabodesk.charts.look import Look

HERE = Path(__file__).parent


def made_up_study(folder):
    """Two batches, each of a blank, 6 QCs and 10 samples; read from files, as a user's is."""
    rng = np.random.default_rng(0)
    types = np.array((["blank"] + ["qc", "sample", "sample"] * 5 + ["qc"]) * 2)
    order, is_sample = np.arange(len(types)) + 1, types == "sample"
    ids = pd.Index([f"{kind}{n:02d}" for kind, n in zip(types, order, strict=True)], name="sample")
    sheet = pd.DataFrame({"type": types, "batch": 1 + (order > 17), "order": order}, ids)
    sheet.loc[is_sample, "group"] = ["control", "traité"] * 10
    sheet.loc[is_sample, "age"] = rng.integers(20, 70, 20)
    sheet.loc[is_sample, "weight"] = rng.uniform(8, 12, 20).round(1)
    logs = rng.uniform(12, 20, 16) + np.outer(order / 34, rng.normal(0, 0.5, 16))
    logs += rng.normal(0, np.where(is_sample, 0.4, 0.05)[:, None], logs.shape)
    logs[sheet["group"] == "traité", :3] += 1.5
    logs[types == "blank"] -= 7
    logs[:, 15] = rng.normal(10, 0.1, len(types))  # as high in the blanks, so filtered unless kept
    logs[rng.random(logs.shape) < 0.03] = np.nan
    names = ["β-alanine", *(f"{1 + j / 4:.2f}_{100 + 7.013 * j:.4f}m/z" for j in range(1, 16))]
    pd.DataFrame(np.round(2**logs), ids, names).to_csv(folder / "table.csv")
    sheet.to_csv(folder / "samples.csv")
    study = md.read(folder / "table.csv", folder / "samples.csv")
    return replace(study, sources=tuple(replace(s, path=Path(s.path).name) for s in study.sources))


def write_recipes():
    steps, analyses = (
        tuple(kind() for kind in kinds.values()) for kinds in (step_kinds(), analysis_kinds())
    )
    recipes = {name: md.Recipe.preset(name) for name in md.Recipe.preset_names()}
    for name, recipe in (
        recipes | {"every-kind": md.Recipe(steps=steps, analyses=analyses)}
    ).items():
        (HERE / f"{name}.toml").write_text(recipe.to_toml(), "utf-8")


def save_from_python(study):
    features = study.features.index
    recipe = replace(
        md.Recipe.preset("lcms"),
        seed=7,
        edits=(
            Edit(sample="sample03", column="note", value="Müller's vial, 007"),
            Edit(feature=features[1], column="class", value="amine"),
        ),
        exclusions=(
            Exclusion(sample="sample06", reason="vial ran dry"),
            Exclusion(feature=features[5], reason="plasticiser"),
            Exclusion(sample="sample07", feature=features[6], reason="bad integration"),
        ),
        keeps=(Keep(feature=features[15]),),
    )
    md.save_project(md.Project(study, recipe), HERE / "from-python.mdesk")


def settle(window):
    quiet = 0
    while quiet < 10:
        QApplication.processEvents()
        time.sleep(0.01)
        quiet = 0 if window.worker.jobs else quiet + 1


def save_from_window(study):
    window = Window()
    window.assemble()
    window.resize(1920, 1050)
    window.show()
    window.open_study(study, md.Recipe.preset("standard"), "Made up")
    document, desk, analyses = window.document, window.desk, analysis_kinds()
    steps = list(document.recipe.steps)
    at = [step.kind for step in steps].index("normalize_pqn")
    by_weight = step_kinds()["normalize_column"](column="weight")
    steps[at : at + 1] = replace(steps[at], enabled=False), by_weight
    document.edit("Normalize", replace(document.recipe, steps=tuple(steps)))
    document.edit("Exclude", document.recipe.excluding([Exclusion(sample="qc05", reason="leak")]))
    document.edit_cells("Edit", [Edit(sample="sample04", column="age", value="41")])
    for analysis in (
        analyses["oplsda"](components=2, permutations=19, repeats=2),
        analyses["correlate"](column="age", method="spearman"),
        analyses["correlate"](column="weight"),
        analyses["kmeans"](of="features", clusters=3),
    ):
        document.add_analysis(analysis)
        settle(window)
    order, colours = {"group": ["traité", "control"]}, {"batch": {"1": "#123456"}}
    document.set_look(Look("batch", order=order, colours=colours))
    for view in ("pls_vip", "p_histogram"):
        desk.show_view(view)
        settle(window)
    desk.tabs.currentWidget().toggle_floating(1)
    right = desk.widget(1)
    desk.setSizes([420, 1495])
    right.setSizes([560, 400])
    right.widget(1).setSizes([700, 790])
    settle(window)
    with patch(
        "metabodesk.gui.projects.session.ask_where", return_value=HERE / "from-window.mdesk"
    ):
        session(window).save(ask_name=True)
    settle(window)
    window.close()


def save_combined(folder):
    (folder / "pos.csv").write_text("id,mz,a_pos,b_pos,c_pos\n1,90.1,1,2,3\n2,91.1,4,5,6\n")
    (folder / "neg.csv").write_text("id,mz,b_neg,a_neg,c_neg\n1,88.1,20,10,30\n2,89.1,50,40,60\n")
    study = md.read(folder / "pos.csv", combine=folder / "neg.csv")
    sources = tuple(replace(source, path=Path(source.path).name) for source in study.sources)
    recipe = md.Recipe.from_toml('[[exclude]]\nfeature="neg_2"\nreason="noise"')
    project = md.Project(replace(study, sources=sources), recipe)
    md.save_project(project, Path(__file__).with_name("combined.mdesk"))


if __name__ == "__main__":
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    gc.disable()  # a collection in a worker would destroy Qt objects there
    application = QApplication([])
    with TemporaryDirectory() as scratch:
        QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, scratch)
        study = made_up_study(Path(scratch))
        write_recipes()
        save_from_python(study)
        save_from_window(study)
        save_combined(Path(scratch))
