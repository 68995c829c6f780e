"""The selected step, in words."""

from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.recipe.processed import Processed, Status
from metabodesk.core.study.metadata import type_counts
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing


@view("About this step", places={Workspace.STEP: 0}, rank=99)
def about_step(scene: Scene, processed: Processed) -> Notes:
    stage = processed.stages[-1]
    result, ran = stage.result, stage.status is Status.DONE
    removed = tuple(result.removed_samples), tuple(result.removed_features)
    notes = [Note(stage.headline, "good" if ran else "warn", "", *removed)]
    notes += [Note(text, "warn") for text in result.warnings.values()]
    if stage.step is None:
        notes += [Note(text) for text in (*_contents(stage.study), *processed.source.notices)]
    else:
        notes.append(Note(stage.step.description()))
        notes += [Note(result.sentence or stage.step.sentence())] * ran
        notes += [Note(citation) for citation in stage.step.citations]
    return Notes(tuple(notes), stage.title)


def _contents(study: Study) -> list[str]:
    kinds = type_counts(study.types)
    batches = f", in {len(study.batches):,} batches" * (len(study.batches) > 1)
    groups = study.labels("group")[study.types == "sample"]
    sizes = [f"{name} ({(groups == name).sum():,})" for name in study.levels("group")]
    no_groups = "No groups yet: name them under Samples, or add a sample sheet from the Data menu."
    return [
        f"{listing(kinds, len(kinds))}{batches}.",
        f"Groups: {listing(sizes, 8)}." if sizes else no_groups,
    ]
