"""What the automatic correction did, stage by stage."""

from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.steps.correct.auto.description import Stages
from metabodesk.core.wording import count


@view("What was corrected", places={Workspace.STEP: 1}, rank=25)
def auto_stages(scene: Scene, stages: Stages) -> Notes:
    notes = []
    if stages.from_qcs:
        text = f"Batch effects and drift, from {stages.qcs} QCs. No QC was used to correct itself."
        notes.append(Note(text, "good", "correction_batch_means"))
    if stages.factors:
        text = f"Error shared by the features of an injection: {count(stages.factors, 'factor')}."
        notes.append(Note(text, "good", "correction_size"))
    elif stages.from_qcs:
        why = stages.no_factors or "The QCs show no error that features share."
        notes.append(Note(f"The error of single injections was not corrected. {why}"))
    else:
        notes.append(Note(stages.sentence()))
    notes += [Note(text, "warn") for text in scene.processed.stages[-1].result.warnings.values()]
    return Notes(tuple(notes))
