"""Sets injections aside that have almost no signal."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.filter.base import Criterion
from metabodesk.core.steps.intensities import INTENSITIES, ForIntensities, by_feature, by_injection
from metabodesk.core.study.amounts import is_panel
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing


@dataclass(frozen=True, eq=False)
class InjectionCheck:
    drop: Criterion
    gaps: Criterion
    by_standards: bool


def _standards_alone(panel: Study) -> Study:
    """A panel's sample may truly lack every compound, but never the internal standards."""
    if (standards := internal_standards(panel)).any():
        return panel.take_features(standards)
    if "standard_area" in panel.measures:
        return panel.with_values(panel.scale.from_linear(panel.measure("standard_area").to_numpy()))
    raise NotApplicable("Without internal standards, a low sample of a panel may well be real.")


@dataclass(frozen=True, kw_only=True)
class FilterSamples(ForIntensities, Step[InjectionCheck]):
    """Sets aside an injection whose typical intensity is far below the run's.

    Normalization would otherwise scale its noise up. It stays visible, and can be restored. In a
    panel with calibrants, only the internal standards are judged.
    """

    kind: ClassVar = "filter_samples"
    title: ClassVar = "Signal filter"
    phase: ClassVar = Phase.FILTER
    judges_injections: ClassVar = True
    requires: ClassVar = (INTENSITIES,)

    max_drop: float = param(
        30.0,
        "Largest drop",
        "How many times weaker than the run an injection may be.",
        low=1,
        unit="×",
    )
    max_missing: float | None = param(
        None,
        "Missing limit",
        "Share of the features that an injection may lack.",
        low=0,
        high=100,
        unit="%",
    )

    def fit(self, study: Study, context: Context) -> InjectionCheck:
        if by_standards := bool((study.types == "calibrant").any() and is_panel(study)):
            study = _standards_alone(study)
        active = study.active_rows
        logs = np.empty(study.values.shape, np.float32)  # sorts twice as fast

        def typical_of(block: slice) -> Floats:
            logs[:, block] = measured_log2(study, (slice(None), block))
            return nanstats.median(logs[active, block])

        typical = by_feature(typical_of, study, context.part(0, 2)).astype(np.float32)
        if not (known := nanstats.count(typical)):
            raise NotApplicable("There are no positive intensities to judge injections by.")

        def figures_of(block: slice) -> Floats:
            drops = typical - logs[block]
            return np.stack([nanstats.median(drops, axis=1), nanstats.count(drops, axis=1)])

        log_drop, found = by_injection(figures_of, study, context.part(1, 2))
        drop = np.where(found > 0, np.exp2(log_drop.clip(max=1000)), np.inf)
        ids, gaps = study.samples.index, 100 * (1 - found / known)
        most = 100.0 if self.max_missing is None else self.max_missing
        return InjectionCheck(
            Criterion(
                "drop of the median feature", "×", ids, drop, self.max_drop, "below", "max_drop"
            ),
            Criterion("missing share", "%", ids, gaps, most, "below", "max_missing"),
            by_standards,
        )

    def apply(self, study: Study, fit: InjectionCheck, context: Context) -> StepResult:
        ids, weak = study.samples.index, fit.drop.fails()
        # The verdict gives the total signal. A second figure would seem to contradict it.
        too_low = f"most of its features are over {self.max_drop:g} times too low"
        reasons = fit.gaps.reasons() | dict.fromkeys(ids[weak], too_low)
        reasons |= dict.fromkeys(ids[np.isinf(fit.drop.figures)], "no signal")
        failed = ids.isin(list(reasons)) & study.active_rows & ~ids.isin(context.kept_samples)
        if not (study.active_rows & ~failed).any():
            raise NotApplicable("No injection would pass. Loosen the limits.")
        removed = {name: reasons[name] for name in ids[failed]}
        return StepResult(
            study=study.excluding(failed) if removed else study,
            outcome=f"{count(len(removed), 'injection')} set aside"
            if removed
            else "No injection set aside",
            removed_samples=removed,
            warnings={"failed_injections": f"Set aside: {listing(removed)}."} if removed else {},
            diagnostics=(fit,),
            sentence=self.sentence()
            + " There were none." * (not removed)
            + " Only internal standards were judged." * fit.by_standards,
        )

    def sentence(self) -> str:
        gaps = self.max_missing
        also = "" if gaps is None else f", or that lacked over {gaps:g}% of the features,"
        return (
            f"Injections whose typical intensity was over {self.max_drop:g} times below that of "
            f"the run{also} were set aside."
        )
