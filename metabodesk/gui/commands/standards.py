"""Internal standards: which features are one, and which one each feature has."""

from functools import partial

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.edits import Edit, marking_as_standards
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.standards import ASSIGNED, NO_STANDARD, STANDARDS, internal_standards
from metabodesk.core.wording import count, listing
from metabodesk.gui.commands.editing import selected_in_raw
from metabodesk.gui.shell.command import Command, has_study
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, Picker, label


def _has_features(window: Window) -> bool:
    return has_study(window) and bool(window.selection.features)


def mark_standards(window: Window, standard: bool) -> None:
    features = selected_in_raw(window)[1]
    what = f"{'Mark' if standard else 'Unmark'} {count(len(features), 'internal standard')}"
    window.document.edit_cells(what, marking_as_standards(features, standard=standard))


def assign_standard(window: Window) -> None:
    document = window.document
    study = document.edited_assay()
    STANDARDS.check(study)
    labels = study.features["label"]
    standards = labels[internal_standards(study)]
    if not (
        features := [
            name for name in selected_in_raw(window)[1] if name in labels and name not in standards
        ]
    ):
        raise MetaboDeskError("Select the compounds, and then choose their standard here.")
    choice, assigned = Picker(), feature_texts(study, ASSIGNED)
    choice.offer(
        {"": "By name or lipid class", **standards.to_dict(), NO_STANDARD: "No standard"},
        assigned[labels.index.get_loc(features[0])],
    )

    def apply() -> None:
        edits = [Edit(feature=name, column=ASSIGNED, value=choice.value) for name in features]
        document.edit_cells(f"Assign a standard to {count(len(features), 'feature')}", edits)

    heading = label(f"The standard of {listing(labels[features], 4)}", wrap=True)
    Dialog(window, "Assign Internal Standard", "Assign", apply, heading, choice)


COMMANDS = (
    Command(
        "mark_standard",
        "Mark as Internal Standard",
        "Data",
        partial(mark_standards, standard=True),
        60,
        enabled=_has_features,
        popups=("panel", "grid"),
    ),
    Command(
        "unmark_standard",
        "Not an Internal Standard",
        "Data",
        partial(mark_standards, standard=False),
        61,
        enabled=_has_features,
    ),
    Command(
        "assign_standard",
        "Assign Internal Standard…",
        "Data",
        assign_standard,
        61,
        enabled=_has_features,
        popups=("grid",),
    ),
)
