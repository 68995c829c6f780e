"""The one check that every table passes, whatever its layout. A doubt becomes a question."""

from collections.abc import Sequence

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.plausibility import names, places, values
from metabodesk.io.importing.plausibility.proposal import Proposal
from metabodesk.io.importing.questions import Question
from metabodesk.io.importing.sheets.joining import Match

# The gravest first, each under the word with which the option `accept` dismisses it.
_CHECKS = (
    ("blocks", names.long_form),
    ("measures", names.named_like_measures),
    ("twins", names.twins),
    ("headers", places.second_table),
    ("repeats", names.repeated),
    ("limits", places.limits),
    ("top", places.above_the_header),
    ("", names.numbers_as_names),
    ("summaries", values.summaries),
    ("columns", values.other_kinds),
)


def first_question(
    table: FeatureTable, matches: Sequence[Match], choices: Choices
) -> Question | None:
    found = Proposal(table, matches, choices)
    asked = (check for doubt, check in _CHECKS if doubt not in choices.accept)
    return next((question for check in asked for question in check(found)), None)
