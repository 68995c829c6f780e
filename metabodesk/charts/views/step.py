"""The step on show, in words."""

from __future__ import annotations

import inspect

from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.processed import Processed, Status


@view("About this step", takes=Processed, places={Workspace.STEP: 0}, rank=99)
def about_step(scene: Scene, processed: Processed) -> Notes:
    stage = processed.stages[-1]
    result, ran = stage.result, stage.status is Status.DONE
    removed = tuple(result.removed_samples), tuple(result.removed_features)
    notes = [Note(result.outcome, "good" if ran else "warn", "", *removed)]
    notes += [Note(text, "warn") for text in result.warnings.values()]
    if stage.step is None:
        notes += [Note(text) for text in processed.source.notices]
    else:
        notes.append(Note(" ".join((inspect.getdoc(stage.step) or "").split())))
        notes += [Note(result.sentence or stage.step.sentence())] * ran
        notes += [Note(citation) for citation in stage.step.citations]
    return Notes(tuple(notes), stage.title)
