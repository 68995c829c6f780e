"""A lab's plug-in. docs/plugins.md shows this file, and a test keeps the two the same."""

from dataclasses import dataclass

import numpy as np

import metabodesk as md


@dataclass(frozen=True, kw_only=True)
class Cap(md.Step):
    """Lowers each feature's highest values to a percentile of the study samples."""

    kind = "cap"
    title = "Cap high values"
    phase = md.Phase.TRANSFORM

    percentile: float = md.param(99.0, "Percentile", "Higher values are lowered.", low=50, high=100)

    def fit(self, study, context):
        samples = study.to_frame()[study.study_rows]
        context.progress(0.5)
        return samples.quantile(self.percentile / 100).to_numpy()

    def apply(self, study, fit, context):
        above = study.values > fit
        capped = study.with_values(np.where(above, fit, study.values))
        context.progress(1.0)
        return md.StepResult(study=capped, outcome=f"{above.mean():.1%} lowered")

    def sentence(self):
        return f"Values were capped at percentile {self.percentile:g} of the study samples."


@dataclass(frozen=True, kw_only=True)
class Medians(md.Analysis):
    """Lists each feature's median intensity in the study samples."""

    kind = "medians"
    title = "Median intensities"

    def run(self, study, context):
        intensities = study.with_values(study.linear()).to_frame()[study.study_rows]
        context.progress(0.5)
        table = intensities.median().to_frame("median")
        return md.AnalysisResult(outcome=f"{len(table)} medians", tables={"": table})

    def sentence(self):
        return "Medians were taken over the study samples."
