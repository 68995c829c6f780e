"""The verdict, with each sentence linked to its plot."""

from metabodesk.charts.chart import Offer
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.quality.verdict import Quality, RunVerdict
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.study.design_check import Finding

# Views, with the findings that they show. The rest, from the design check, show in the layout.
_SHOWN_BY = {
    "acceptance": ("limits_failed", "limits_close", "limits_passed"),
    "blanks": ("blanks_failed", "blanks_close", "blanks_passed"),
    "internal_standards": ("standards", "erratic_standards"),
    "peak_stability": ("rt_shift", "width_change", "mass_error"),
    "suggested_outliers": ("outliers", "no_outliers"),
    "qc_correlation": ("odd_batch",),
    "total_signal": ("conditioning_qcs", "set_aside"),
    "curve_summary": ("curves_failed", "curves_passed"),
    "controls": ("controls_failed", "controls_passed"),
    "qualifier_ratios": ("qualifiers_outside",),
    "retention_limits": ("retention_outside",),
    "drift": ("made_worse",),
    "intensity_boxes": ("not_intensities",),
    "rsd_distribution": ("qc_rsd", "most_removed"),
    "repeat_rsds": ("reference_rsd", "replicate_rsd"),
    "d_ratios": ("d_ratio",),
    "blank_ratios": ("background",),
    "variance_sources": ("batch_effect",),
    "residual_components": ("unrecorded_batch",),
    "": ("not_acquired", "no_order", "no_qcs", "no_groups"),
}
_VIEW_OF = {name: shown for shown, names in _SHOWN_BY.items() for name in names}


@view("Verdict", source=(Quality,), places={Workspace.QUALITY: 0}, rank=0, in_report=True)
def verdict(scene: Scene, found: RunVerdict) -> Notes:
    notes = []
    for f in found.findings:
        shown_by = _VIEW_OF.get(f.name, "run_layout")
        notes.append(Note(f.sentence, f.level, shown_by, f.samples, f.features, _offer(f)))
    return Notes(tuple(notes), found.headline)


def _offer(finding: Finding) -> Offer | None:
    """Outliers get none: they are looked at first, and then excluded like any selection."""
    if finding.name != "conditioning_qcs":
        return None
    exclusions = [Exclusion(sample=name, reason="conditioning QC") for name in finding.samples]
    return Offer("Exclude them", lambda recipe: recipe.excluding(exclusions))
