"""The verdict on each injection of a run that is still being measured."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from metabodesk.core.analyses.quality.acceptance import FAIL, PASS, STATUSES, Acceptance, judge
from metabodesk.core.analyses.quality.injections import figures_of
from metabodesk.core.analyses.quality.peers import FEWEST_PEERS
from metabodesk.core.analyses.quality.quantification import PanelChecks, PanelQuality
from metabodesk.core.analyses.quality.verdict import Quality
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.repairs import repaired
from metabodesk.core.recipe.step import Phase
from metabodesk.core.study.study import Study

NOT_JUDGED = "not judged"


def acceptance_of(raw: Study, recipe: Recipe, panel: PanelChecks | None = None) -> Acceptance:
    """By the recipe's limits, or else the default ones."""
    limits = next((a for a in recipe.analyses if isinstance(a, Quality)), Quality())
    accuracy = [panel.accuracy(raw)] if panel else []
    return judge(raw, figures_of(raw, Context()), limits, *accuracy)


def panel_of(processed: Processed, recipe: Recipe) -> PanelChecks | None:
    """None where its own analysis would say what is wrong."""
    limits = next((a for a in recipe.analyses if isinstance(a, PanelQuality)), PanelQuality())
    with suppress(MetaboDeskError):
        return limits.checks(processed)
    return None


def _is_curve_open(raw: Study) -> bool:
    """Half a calibration curve would mislead."""
    to_come = () if raw.awaited is None else raw.awaited["type"]
    return raw.types[raw.run_order[-1]] == "calibrant" and "calibrant" in set(to_come)


def _panel_so_far(study: Study, raw: Study, recipe: Recipe) -> PanelChecks | None:
    """Runs only the steps that the concentrations need."""
    if not raw.rows("calibrant", "control").any():
        return None
    places = (n for n, step in enumerate(recipe.steps, 1) if step.phase is Phase.QUANTIFY)
    steps = recipe.steps[: max(places, default=0)]
    return panel_of(Pipeline().process(study, replace(recipe, steps=steps)), recipe)


@dataclass(frozen=True)
class Verdict:
    injection: str
    status: str  # pass, warn, fail or NOT_JUDGED
    reasons: str = field(default="", compare=False)
    excluded: bool = False
    is_alarm: bool = field(default=False, compare=False)  # the first word of this failure

    def __str__(self) -> str:
        remarks = "; ".join(filter(None, [self.reasons, "excluded" * self.excluded]))
        return f"{self.injection}: {self.status}" + f" ({remarks})" * bool(remarks)


class Referee:
    """Judges the whole run again at each arrival, and remembers what it has said."""

    def __init__(self) -> None:
        self.verdicts: dict[str, Verdict] = {}  # in the order of arrival
        self._alarmed: set[str] = set()
        self._panel: PanelChecks | None = None

    def revise(self, study: Study, recipe: Recipe, again: Collection[str] = ()) -> list[Verdict]:
        """The verdicts that are new or have changed. Those named in `again` were measured anew."""
        for name in again:
            self.verdicts.pop(name, None)
            self._alarmed.discard(name)
        raw = apply_edits(repaired(study, recipe.repairs), recipe.edits, recipe.exclusions).study
        ids = raw.samples.index
        if not _is_curve_open(raw):
            self._panel = _panel_so_far(study, raw, recipe)
        acceptance = acceptance_of(raw, recipe, self._panel)
        is_judged = np.any([np.zeros(len(ids)), *(c.grade >= PASS for c in acceptance.checks)], 0)
        peers = raw.excluding(acceptance.figures.lost)
        reasons, changed = _with_doubts(peers, acceptance.reasons()), []
        for row in np.argsort(raw.position, kind="stable"):
            name, before = ids[row], self.verdicts.get(ids[row])
            verdict = Verdict(
                name, STATUSES[acceptance.grade[row]], reasons[row], bool(raw.excluded[row])
            )
            if not is_judged[row]:
                waiting = Verdict(name, NOT_JUDGED, "nothing to compare it with")
                verdict = replace(before or waiting, excluded=verdict.excluded)
            self.verdicts[name] = verdict
            if verdict != before:
                is_news = verdict.status == STATUSES[FAIL] and name not in self._alarmed
                self._alarmed |= {name} if is_news else set()
                changed.append(replace(verdict, is_alarm=is_news and not verdict.excluded))
        return changed


def _with_doubts(raw: Study, reasons: list[str]) -> list[str]:
    """The first of a type are compared with other types, which may differ by design."""
    few = {kind for kind in set(raw.types) - {"blank"} if raw.rows(kind).sum() < FEWEST_PEERS}
    return [
        f"{reason}; compared with other types for now" if reason and kind in few else reason
        for reason, kind in zip(reasons, raw.types, strict=True)
    ]
