"""Undo, and what can be done with the selection."""

from dataclasses import replace

import pandas as pd
from PySide6.QtWidgets import QComboBox, QRadioButton

from metabodesk.charts.view import Workspace
from metabodesk.core.recipe.edits import Exclusion, Keep, Target
from metabodesk.core.wording import count, listing
from metabodesk.gui.shell.command import Command, has_selection
from metabodesk.gui.shell.toolbar import Toolbar
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.selection import how_many
from metabodesk.gui.widgets.basic import Dialog, label

_SAMPLE_REASONS = ("outlier in PCA", "failed injection", "sample preparation error", "mislabelled")
_CALIBRANT_REASONS = ("inaccurate calibrant", "poor integration", "preparation error")
_FEATURE_REASONS = ("poor peak shape", "contaminant", "poor integration", "redundant")


_RESULTS = (Workspace.STATISTICS, Workspace.MODELS, Workspace.CLUSTERS)


def selected_in_raw(window: Window) -> tuple[list[str], list[str]]:
    """The samples and the features, without those that steps made, such as class sums."""
    study, selection = window.document.study, window.selection
    assert study
    samples = sorted(name for name in selection.samples if name in study.samples.index)
    return samples, sorted(name for name in selection.features if name in study.features.index)


def exclude(window: Window) -> None:
    document, selection = window.document, window.selection
    assert document.study
    samples, features = selected_in_raw(window)
    if not (samples or features):
        window.tell(
            "A step made these from others. Exclude those in the Samples or Features table."
        )
        return
    what, reason = how_many(samples, features), QComboBox(editable=True)
    feature, assay = selection.feature, document.assay
    whole = QRadioButton("From all assays" if assay else "From the whole study")
    here = QRadioButton(f"From {assay} only".replace("&", "&&"))
    injected = (
        samples and assay and document.study.assays[assay].injections.index.isin(samples).any()
    )
    judges_run = window.workbench.workspace not in _RESULTS
    can_mask = bool(samples and not features and feature in document.study.features.index)
    name = str(document.study.features["label"].get(feature, ""))[:50].replace("&", "&&")
    value = QRadioButton(f"Only the value of {name}")
    scopes = [*[here] * bool(injected), *[value] * can_mask]
    scopes = [whole, *scopes] if scopes else []
    raw = document.processed.raw if document.processed else document.study
    from_curve = can_mask and (raw.types[raw.samples.index.isin(samples)] == "calibrant").all()
    (value if from_curve else here if injected and judges_run else whole).setChecked(True)
    usual = _SAMPLE_REASONS if samples else _FEATURE_REASONS
    reason.addItems(_CALIBRANT_REASONS if from_curve else usual)
    reason.setCurrentText("")

    def apply() -> None:
        why, masked = reason.currentText().strip(), str(feature) if value.isChecked() else ""
        only = assay if here.isChecked() else ""
        exclusions = [Exclusion(sample=s, feature=masked, assay=only, reason=why) for s in samples]
        exclusions += [Exclusion(feature=name, reason=why) for name in features]
        done = f"Mask {count(len(samples), 'value')}" if masked else f"Exclude {what}"
        document.edit(done, document.recipe.excluding(exclusions))
        selection.select()

    heading = label(f"Exclude {what}", "strong")
    names = label(listing([*samples, *features], 8), "muted", wrap=True)
    prompt = label("Reason, for the report")
    Dialog(window, "Exclude", "Exclude", apply, heading, names, *scopes, prompt, reason)
    reason.setFocus()


def restore(window: Window) -> None:
    """Takes back the user's own exclusions and repairs, and overrules the filters."""
    document, selection = window.document, window.selection
    recipe = document.recipe

    def is_selected(target: Target) -> bool:
        return target.sample in selection.samples or target.feature in selection.features

    keeps = list(recipe.keeps)
    for assay, part in (document.processed.each if document.processed else {}).items():
        for result in (stage.result for stage in part.done):
            keeps += filter(
                is_selected, (Keep(sample=s, assay=assay) for s in result.removed_samples)
            )
            keeps += filter(is_selected, (Keep(feature=name) for name in result.removed_features))
    # A calibrant that comes back into the curve on screen stays out of the others.
    back = [e for e in recipe.exclusions if is_selected(e)]
    on_screen = [e for e in back if e.sample and e.feature in ("", selection.feature)]
    if not selection.features and any(e.feature for e in on_screen):
        back = on_screen
    exclusions = tuple(e for e in recipe.exclusions if e not in back)
    restored = replace(recipe, exclusions=exclusions, keeps=tuple(dict.fromkeys(keeps)))
    if restored == recipe:  # a repaired feature that was also left out comes back repaired
        restored = replace(recipe, repairs=tuple(r for r in recipe.repairs if not is_selected(r)))
    document.edit("Restore", restored)


def step_feature(window: Window, by: int) -> None:
    """In the order of the visible table, if it lists features."""
    if (processed := window.document.shown) is None:
        return
    cells = window.workbench.grid.table.cells
    page = cells.page
    own = window.document.in_assay(processed).study.features.index
    ids = page.ids[cells.rows] if page.noun == "feature" else own
    if len(ids):
        place = int(ids.get_indexer_for(pd.Index([window.selection.feature]))[0])
        window.selection.select(features=[ids[min(max(place + by, 0), len(ids) - 1)]])


def _find(window: Window) -> None:
    for toolbar in window.findChildren(Toolbar):
        toolbar.finder.setFocus()


COMMANDS = (
    Command(
        "undo",
        "Undo",
        "Edit",
        lambda w: w.document.undo(),
        21,
        "Ctrl+Z",
        lambda w: bool(w.document.history),
        toolbar="left",
    ),
    Command(
        "redo",
        "Redo",
        "Edit",
        lambda w: w.document.redo(),
        22,
        "Ctrl+Y; Ctrl+Shift+Z",
        lambda w: bool(w.document.undone),
        toolbar="left",
    ),
    Command(
        "exclude",
        "Exclude…",
        "Edit",
        exclude,
        30,
        "Del; Backspace",
        has_selection,
        toolbar="left",
        popups=("panel", "grid"),
    ),
    Command(
        "restore",
        "Restore or Keep",
        "Edit",
        restore,
        31,
        "Ctrl+R",
        has_selection,
        popups=("panel", "grid"),
    ),
    Command(
        "deselect",
        "Clear Selection",
        "Edit",
        lambda w: w.selection.select(),
        32,
        "Esc",
        has_selection,
    ),
    Command("copy", "Copy Table", "Edit", lambda w: w.workbench.grid.copy(), 40, popups=("grid",)),
    Command("find", "Find", "Edit", _find, 41, "Ctrl+F"),
    Command("next", "Next Feature", "View", lambda w: step_feature(w, 1), 10, "Ctrl+Right"),
    Command("previous", "Previous Feature", "View", lambda w: step_feature(w, -1), 11, "Ctrl+Left"),
)
