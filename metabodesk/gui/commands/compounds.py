"""Naming compounds, choosing sets of them, and working on the selected features."""

from dataclasses import replace
from functools import partial

from metabodesk.core.analyses.sets.enrich import Enrich
from metabodesk.core.analyses.sets.network import Network
from metabodesk.core.compounds.gmt import read_gmt
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.steps.annotate.annotate import Annotations, annotating
from metabodesk.core.steps.annotate.derive import DeriveFeature
from metabodesk.gui.dialogs.compound_review import CompoundReview
from metabodesk.gui.shell.command import Command, has_results
from metabodesk.gui.shell.file_dialogs import ask_for_file
from metabodesk.gui.shell.window import Window

_MENU = "Data/Compounds"


def annotate(window: Window) -> None:
    window.document.edit("Add Annotate compounds", annotating(window.document.recipe)[0])


def review_names(window: Window) -> None:
    """Without the step, it shows what that would find, and adds it."""
    document, processed = window.document, window.document.processed
    assert processed
    processed.check()
    recipe, place = annotating(document.recipe)
    step, study = recipe.steps[place], processed.up_to(place).study

    def apply(given: dict[str, str]) -> None:
        # A sum or a ratio is not in the raw table, which is what edits apply to.
        own = (name for name in given if name in processed.raw.features.index)
        edits = [Edit(feature=name, column="compound", value=given[name]) for name in own]
        document.edit("Review names", annotating(document.recipe)[0].editing(edits))

    def show(annotations: Annotations) -> None:
        CompoundReview(window, study, annotations, apply)

    window.worker.submit(
        "review", lambda progress: step.fit(study, Context(progress=progress)), show
    )


def choose_own_list(window: Window) -> None:
    from metabodesk.io.own_compounds import own_list  # the readers would slow the start

    def store(entries: dict[str, tuple[object, ...]]) -> None:
        recipe, place = annotating(window.document.recipe, **entries)
        window.workbench.sidebar.add("Use an own compound list", recipe, "steps", place)

    if path := ask_for_file(window, "Choose a list of compounds with m/z and RT"):
        window.worker.submit("own list", lambda _: own_list(path), store)


def choose_gmt(window: Window) -> None:
    path = ask_for_file(window, "Choose sets of compounds", "Sets (*.gmt);;All files (*)")
    if path:
        analysis = Enrich(sets=path.name, gmt_name=path.name, gmt=read_gmt(path))
        window.workbench.sidebar.add_analysis(analysis)


def _selected(window: Window) -> tuple[str, ...]:
    """Those that the steps have left, in the table's order."""
    processed = window.document.processed
    assert processed
    ids = processed.study.features.index
    return tuple(ids[ids.isin(window.selection.features)])


def derive(window: Window, *, ratio: bool) -> None:
    """The current feature, which is the one clicked last, is the denominator."""
    selected = _selected(window)
    below = sorted(selected, key=lambda name: name == window.selection.feature)[-1:] * ratio
    above = tuple(name for name in selected if name not in below)
    window.workbench.sidebar.add_step(DeriveFeature(numerator=above, denominator=tuple(below)))


def draw_network(window: Window) -> None:
    document, features = window.document, _selected(window)
    if network := document.analysis_for([Network]):
        assert isinstance(network, Network)
        place = document.recipe.analyses.index(network)
        recipe = document.recipe.replacing("analyses", place, replace(network, features=features))
        window.workbench.sidebar.add("Set Features", recipe, "analyses", place)
    else:
        window.workbench.sidebar.add_analysis(Network(features=features))


def _has_several(window: Window) -> bool:
    return has_results(window) and len(window.selection.features) > 1


COMMANDS = (
    Command("annotate", "Annotate Compounds", _MENU, annotate, 80),
    Command("review_names", "Review Names…", _MENU, review_names, 81, enabled=has_results),
    Command("own_list", "Use an Own Compound List…", _MENU, choose_own_list, 82),
    Command("gmt_sets", "Test Sets from a GMT File…", _MENU, choose_gmt, 83),
    Command(
        "add_ratio",
        "Add the Ratio of the Selected",
        _MENU,
        partial(derive, ratio=True),
        90,
        enabled=_has_several,
    ),
    Command(
        "add_sum",
        "Add the Sum of the Selected",
        _MENU,
        partial(derive, ratio=False),
        91,
        enabled=_has_several,
    ),
    Command(
        "draw_network",
        "Network of the Selected",
        _MENU,
        draw_network,
        92,
        enabled=_has_several,
        popups=("panel",),
    ),
)
