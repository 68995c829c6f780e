"""The question that each view answers, for those who do not know the plots by name."""

from metabodesk.charts.view import View, Workspace
from metabodesk.core.analyses.quality.corrections.compare_corrections import CompareCorrections

_FEATURE, _MODEL = "How does one feature look?", "Can I trust the model?"
_RUN, _DIFFERS, _CORRECTION = (
    "Which injections are bad?",
    "What differs?",
    "Which correction is best?",
)
# A panel's views are about one thing, so a view's place tells its question. None is any slot.
_BY_PLACE: dict[tuple[Workspace, int | None], str] = {
    (Workspace.QUALITY, 2): "Is there drift, or a batch effect?",
    (Workspace.QUALITY, 0): _RUN,
    (Workspace.QUALITY, 1): _RUN,
    (Workspace.QUALITY, 3): "Which features are reliable?",
    (Workspace.CHROMATOGRAMS, None): "What is in the raw files?",
    (Workspace.STATISTICS, 0): _DIFFERS,
    (Workspace.STATISTICS, 2): _DIFFERS,
    (Workspace.STATISTICS, 1): _FEATURE,
    (Workspace.INSPECTOR, 0): _FEATURE,
    (Workspace.INSPECTOR, 1): "What is in the raw files?",
    (Workspace.STATISTICS, 3): "Can I trust the tests?",
    (Workspace.MODELS, 0): "Do the samples separate?",
    (Workspace.MODELS, 1): "Which features drive the model?",
    (Workspace.MODELS, None): _MODEL,
    (Workspace.CLUSTERS, None): "What goes together?",
    (Workspace.BIOLOGY, None): "What do the hits mean?",
    (Workspace.STEP, None): "What did each step do?",
    (Workspace.OVERVIEW, None): _RUN,
}
QUESTIONS = (*dict.fromkeys(_BY_PLACE.values()), _CORRECTION)


def question_of(view: View) -> str:
    if CompareCorrections in view.source:  # it borrows all four panels of the Quality tab
        return _CORRECTION
    return next(
        question
        for (workspace, slot), question in _BY_PLACE.items()
        if workspace in view.places and slot in (None, view.places[workspace])
    )
