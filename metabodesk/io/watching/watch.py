"""One run that is being watched. The window, the command line and Python all look through this."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.monitoring.arrivals import Referee, Verdict
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing
from metabodesk.io.watching.feed import Feed
from metabodesk.io.watching.growth import Growth, grown

LOOK_SECONDS = 0.5
STALLED_SECONDS = 60.0  # after which a problem is more than a file being written


@dataclass(frozen=True, eq=False)
class News:
    """What one look has found."""

    study: Study | None  # the run so far
    recipe: Recipe
    verdicts: tuple[Verdict, ...]  # those that are new or have changed
    growth: Growth | None
    problem: str  # why something that is there cannot be taken
    is_stalled: bool  # once, when that has lasted

    @property
    def failures(self) -> list[Verdict]:
        """Each is reported once."""
        return [verdict for verdict in self.verdicts if verdict.is_alarm]

    @property
    def is_complete(self) -> bool:
        return (
            self.study is not None and len(self.study.sources) > 1 and not self.study.not_acquired
        )


class Watch:
    def __init__(self, feed: Feed, study: Study | None = None) -> None:
        self.feed, self.study, self.referee = feed, study, Referee()
        self._judged_by: Recipe | None = None
        self._arrived: dict[str, None] = {}
        self._stalls_at = math.inf
        self._problem = self._refusal = ""

    def look(self, given: Recipe | None, progress: Progress = UNWATCHED) -> News:
        """Takes in what has come. `given` is the recipe of the study as it was, if it has one."""
        recipe, growth, verdicts = given or Recipe(), None, []
        if delivery := self.feed.deliver(self.study, recipe, progress):
            growth = grown(self.study, delivery)
            self._arrived |= dict.fromkeys(growth.arrived)
            self.study, recipe = growth.study, growth.follow(recipe)
        if self.study and not given:
            known = None if growth else self._judged_by
            recipe = known or self.feed.default_recipe(self.study)
        if self.study and not self.feed.holds_verdicts and (growth or recipe != self._judged_by):
            self._judged_by, self._refusal = recipe, ""
            try:
                verdicts = self.referee.revise(self.study, recipe, growth.again if growth else ())
            except MetaboDeskError as error:  # such as when all that has come is excluded
                self._refusal = str(error)
        problem = self._refusal or self.feed.problem or self._left_out(recipe)
        now = time.monotonic()
        if problem != self._problem:
            self._stalls_at = now + STALLED_SECONDS if problem else math.inf
        if is_stalled := now >= self._stalls_at:
            self._stalls_at = math.inf
        self._problem = problem
        return News(self.study, recipe, tuple(verdicts), growth, problem, is_stalled)

    def _left_out(self, recipe: Recipe) -> str:
        """A feature that was integrated again has no value where its bounds could not be used."""
        for repair in recipe.repairs:
            listed = set(repair.samples)
            if repair.action == "integrate" and (
                left := [n for n in self._arrived if n not in listed]
            ):
                return (
                    f"You integrated {repair.feature} again, so it has no value in "
                    f"{listing(left, 3)}. Link the raw files, and drag its bounds once more."
                )
        return ""

    def follow(self, recipe: Recipe | None) -> Iterator[News]:
        """Looks for ever, and gives each look that has found something."""
        while True:
            problem = self._problem
            news = self.look(recipe)
            recipe = recipe and news.recipe
            if news.verdicts or news.growth or news.is_stalled or news.problem != problem:
                yield news
            time.sleep(LOOK_SECONDS)
