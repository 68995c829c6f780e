"""Declares views: what each takes, and where the window shows it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from typing import Any, Literal, get_type_hints

from metabodesk.charts.chart import Chart
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.notes import Notes
from metabodesk.charts.scene import Scene
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.parallel.blas import one_blas_thread
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.catalogue import modules_below, plugins
from metabodesk.core.recipe.processed import Processed, Status

Content = Chart | Notes | Gallery
Followed = Literal["feature", "sample", "cell", "scan"]  # attributes of the Scene


class Workspace(Enum):
    """Each has four panels: slots 0 and 1 above, 2 and 3 below. A panel lists its slot's views.

    In the Overview, slot 0 is large and has 3 below it, and 1 and 2 are at its side.
    """

    OVERVIEW = "Overview"
    STEP = "Step"  # the diagnostics of the step that is selected in the sidebar
    QUALITY = "Quality"
    STATISTICS = "Statistics"
    MODELS = "Models"
    CLUSTERS = "Clusters"
    BIOLOGY = "Biology"
    CHROMATOGRAMS = "Chromatograms"
    INSPECTOR = "Inspector"  # beside the grid: slot 0 always, and slot 1 with raw files


@dataclass(frozen=True, eq=False)
class View:
    id: str
    title: str
    draw: Callable[[Scene, Any], Content]
    source: tuple[type[Analysis], ...]
    places: Mapping[Workspace, int]
    rank: int
    follows: Followed | None
    in_report: bool
    of_assays: bool = False
    leads: bool = False

    @cached_property
    def takes(self) -> type:
        taken: type = list(get_type_hints(self.draw).values())[1]
        return taken

    @property
    def per_assay(self) -> bool:
        """Whether it shows one assay at a time: all but the results of joint analyses do."""
        return all(kind.per_assay for kind in self.source) and not self.of_assays

    def input(self, scene: Scene) -> object | None:
        """What `draw` takes, if the scene has it."""
        if self.takes is Processed:
            return None if self.of_assays and not scene.processed.assays else scene.processed
        if self.source:
            return scene.analysed.result.diagnostic(self.takes) if scene.analysed else None
        return scene.processed.stages[-1].result.diagnostic(self.takes)

    @one_blas_thread()
    def build(self, scene: Scene) -> Content:
        """Raises MetaboDeskError, saying what is needed, where there is nothing to show."""
        if (taken := self.input(scene)) is not None:
            return self.draw(scene, taken)
        if scene.analysed and scene.analysed.status is not Status.DONE:
            raise NotApplicable(scene.analysed.result.outcome, scene.analysed.need)
        raise NotApplicable("The current settings give no such result.")


def view(
    title: str,
    *,
    places: Mapping[Workspace, int],
    source: tuple[type[Analysis], ...] = (),
    rank: int = 50,
    follows: Followed | None = None,
    in_report: bool = False,
    of_assays: bool = False,
    leads: bool = False,
) -> Callable[[Callable[[Scene, Any], Content]], View]:
    """Make a function a view, whose id is the function's name.

    The type of its second argument is Processed, or a diagnostic: of an analysis in `source` or,
    without one, of the selected step. `places` gives its slot in each workspace, where the lowest
    `rank` is shown first. It is redrawn when the feature or sample that it `follows` changes.
    A view `of_assays` compares them, and is offered only where there are several.
    One that `leads` replaces the more general ones when its analysis is picked.
    """
    return lambda draw: View(
        draw.__name__, title, draw, source, places, rank, follows, in_report, of_assays, leads
    )


def leading(among: list[View]) -> list[View]:
    return [view for view in among if view.leads] or among


@cache
def home_of(kind: type[Analysis]) -> Workspace | None:
    """The workspace with the most views of this analysis."""
    places = [w for view in views().values() if issubclass(kind, view.source) for w in view.places]
    return max(places, key=places.count, default=None)


@cache
def views() -> dict[str, View]:
    modules = [
        *modules_below("metabodesk.charts.views"),
        *(p.module for p in plugins() if p.module),
    ]
    found = {view for m in modules for view in vars(m).values() if isinstance(view, View)}
    return {member.id: member for member in sorted(found, key=lambda v: (v.rank, v.title, v.id))}
