"""Concentrations from calibration curves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError, Need, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.quantify.base import Quantification, Reading, Responses, stated_limits
from metabodesk.core.steps.quantify.curves import Curves, Series, proven_range
from metabodesk.core.study.amounts import (
    EXTRACT_VOLUME,
    SAMPLE_AMOUNT,
    Amounts,
    Nominal,
    amounts_in,
    table_of_levels,
)
from metabodesk.core.study.feature_columns import described
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import spelled
from metabodesk.core.wording import count, listing

_POWERS = {"none": 0, "1/x": 1, "1/x2": 2}
_FEWEST_BLANKS = 3


@dataclass(frozen=True, eq=False)
class Calibration:
    """Its arrays have the rows and columns of the study that went into the step."""

    features: pd.Index[str]
    responses: Responses
    nominal: Nominal
    series: tuple[Series, ...]  # the run's comes last
    source: Ints  # for each value, the series that it is read from; -1 for none
    step: Calibrate

    @cached_property
    def found(self) -> Floats:
        return self.by_value(lambda one: one.curves.read_back(self.responses.values))

    def by_value(self, figure: Callable[[Series], Floats]) -> Floats:
        """A figure of the series that each value is read from."""
        found = np.full(self.source.shape, np.nan)
        for place, one in enumerate(self.series):
            np.copyto(found, figure(one), where=self.source == place)
        return found

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each curve in use, with the places of its `series` and its `column`."""
        parts: list[pd.DataFrame] = []
        for place, one in enumerate(self.series):
            curves, off = one.curves, np.where(one.used, np.abs(one.accuracy - 100), np.nan)
            figures = {
                "batch": "all" if one.batch is None else one.batch,
                "status": np.where(one.passing >= self.step.min_passing, "pass", "fail"),
                "calibrants": one.due.sum(0),
                "used": one.used.sum(0),
                "passed": one.passes.sum(0),
                "worst_bias": nanstats.maximum(off),
                "lod": one.lod,
                "loq": one.loq,
                "lloq": one.lloq,
                "uloq": one.uloq,
                "unit": [unit or spelled(self.step.unit) for unit in self.nominal.units],
                "r2": curves.r2,
                "intercept": curves.intercept,
                "slope": curves.slope,
                **({"curvature": curves.curvature} if self.step.curve == "quadratic" else {}),
                "standard": self.responses.standards,
                "series": place,
                "column": np.arange(len(self.features)),
            }
            parts.append(pd.DataFrame(figures, self.features)[(self.source == place).any(0)])
        return pd.concat(parts).sort_values("column", kind="stable")


@dataclass(frozen=True, kw_only=True)
class Calibrate(Quantification[Calibration]):
    """Reads concentrations from a curve through the calibrants.

    The response is the area over that of the compound's internal standard, if it has one. Values
    outside the range of the passing calibrants keep their numbers and are marked.
    """

    kind: ClassVar = "calibrate"
    title: ClassVar = "Calibration curves"
    citations: ClassVar = ("ICH (2022) M10: Bioanalytical method validation",)

    curve: Literal["linear", "quadratic"] = param(
        "linear", "Curve", "A quadratic curve follows a detector that starts to saturate."
    )
    weighting: Literal["none", "1/x", "1/x2"] = param(
        "1/x", "Weighting", "Without weights, the highest calibrants decide the curve."
    )
    per: Literal["batch", "run"] = param(
        "batch", "One curve per", "A batch with too few calibrants uses those of the run."
    )
    tolerance: float = param(
        15.0, "Tolerance", "How far from nominal a calibrant may read.", low=0, unit="%"
    )
    tolerance_lowest: float = param(
        20.0, "At the lowest", "The tolerance at the lowest level.", low=0, unit="%", advanced=True
    )
    min_passing: float = param(
        75.0,
        "Must pass",
        "The share of a curve's calibrants. One that is dropped does not pass.",
        low=0,
        high=100,
        unit="%",
        advanced=True,
    )
    noise_from: Literal["intercept", "blanks"] = param(
        "intercept",
        "LOD from",
        "The LOD is 3.3, and the LOQ 10, SDs of this over the slope.",
        advanced=True,
    )
    lloq_from: Literal["calibrants", "loq"] = param(
        "calibrants",
        "LLOQ from",
        "The lowest calibrant that passes, or the LOQ if that is higher.",
        advanced=True,
    )

    def fit(self, study: Study, context: Context) -> Calibration:
        if not (calibrants := study.rows("calibrant")).any():
            raise NotApplicable(
                "No calibrants: set their type to calibrant in the Samples table.",
                Need.SAMPLE_DETAILS,
            )
        responses, nominal = Responses.of(study, lone_standard=True), Nominal.of(study)
        if not responses.analytes.any():
            raise NotApplicable("There are no areas to calibrate: the values are concentrations.")
        nominal = replace(nominal, values=np.where(responses.analytes, nominal.values, np.nan))
        if not (nominal.values[calibrants] > 0).any():
            raise NotApplicable(_without_nominals(study), Need.SAMPLE_DETAILS)
        scopes: dict[str | None, Ints] = {}
        if self.per == "batch" and len(study.batches) > 1:
            scopes |= {name: at for name, at in study.batches.items() if calibrants[at].any()}
        scopes[None] = study.run_order
        series, source = list[Series](), np.full(study.values.shape, -1, np.int16)
        for place, (batch, rows) in enumerate(scopes.items()):
            context.progress(place / len(scopes))
            series.append(self._series(study, batch, rows, nominal, responses.values))
            source[rows] = np.where(
                (source[rows] < 0) & series[-1].curves.exists, place, source[rows]
            )
        source[:, (source < 0).any(0)] = -1  # a column has one unit
        if (source < 0).all():
            raise NotApplicable(
                f"No compound has a rising curve. A {self.curve} one needs a peak in calibrants "
                f"of at least {self._degree + 1} concentrations."
            )
        return Calibration(study.features.index, responses, nominal, tuple(series), source, self)

    @property
    def _degree(self) -> int:
        return 2 if self.curve == "quadratic" else 1

    def _series(
        self, study: Study, batch: str | None, scope: Ints, nominal: Nominal, response: Floats
    ) -> Series:
        rows, blanks = (scope[study.rows(kind)[scope]] for kind in ("calibrant", "blank"))
        x, y = nominal.values[rows], np.where(study.measured(rows), response[rows], np.nan)
        curves, used = (
            Curves.fit(x, y, self._degree, _POWERS[self.weighting]),
            (x > 0) & ~np.isnan(y),
        )
        accuracy = 100 * nanstats.ratio(curves.read_back(y), x)
        is_lowest = x == nanstats.minimum(np.where(used, x, np.nan))
        allowed = np.where(is_lowest, self.tolerance_lowest, self.tolerance)
        passes = np.abs(accuracy - 100) <= allowed + 1e-9
        noise = curves.intercept_sd
        if self.noise_from == "blanks":
            enough = nanstats.count(response[blanks]) >= _FEWEST_BLANKS
            noise = np.where(enough, nanstats.sd(response[blanks]), np.nan)
        (lod, loq), (lloq, uloq) = curves.detection_limits(noise), proven_range(x, used, passes)
        _, stated_lloq, stated_uloq = stated_limits(
            study, curves.exists, self.completed(nominal.units)
        )
        lloq = np.fmax(np.fmax(lloq, loq) if self.lloq_from == "loq" else lloq, stated_lloq)
        uloq = np.fmin(uloq, stated_uloq)
        return Series(batch, rows, curves, accuracy, x > 0, used, passes, lod, loq, lloq, uloq)

    def apply(self, study: Study, fit: Calibration, context: Context) -> StepResult:
        done, table = fit.source[0] >= 0, fit.table
        # The LOD is an estimate, which a passing calibrant below it proves wrong.
        lod = fit.by_value(lambda one: np.where(one.lod <= one.lloq, one.lod, np.nan))
        limits = lod, fit.by_value(lambda one: one.lloq), fit.by_value(lambda one: one.uloq)
        reading = Reading(done, fit.found, fit.nominal.units, limits)
        result = self.quantified(study, fit.responses, reading, _basis(study), context)
        # Of several batches, the narrowest limits and the worst verdict.
        summary = table.groupby(level=0).agg(
            lod=("lod", "max"), lloq=("lloq", "max"), uloq=("uloq", "min"), curve=("status", "min")
        )
        ids = result.study.features.index
        columns = {str(name): cells.to_numpy() for name, cells in summary.reindex(ids).items()}
        return replace(
            result,
            study=described(result.study, ids.isin(summary.index), columns),
            outcome=f"{curves_in_words(table)}; {result.outcome}",
            warnings=self._warnings(study, fit) | result.warnings,
            diagnostics=(fit, *result.diagnostics),
        )

    def _warnings(self, study: Study, fit: Calibration) -> dict[str, str]:
        labels, done, table = study.features["label"], fit.source[0] >= 0, fit.table
        borrowed = (fit.source == len(fit.series) - 1).any(1) & (len(fit.series) > 1)
        unstated = study.rows("calibrant") & np.isnan(fit.nominal.values).all(1)
        external = done & (fit.responses.standards == "")
        few_blanks = table["lod"].isna() & (self.noise_from == "blanks")
        found = {
            "curve_fails": (
                f"Under {self.min_passing:g}% of the calibrants pass for {{}}.",
                labels[table.index[table["status"] == "fail"].unique()],
            ),
            "no_curve": (
                "No curve, so left as they were: {}.",
                labels[fit.responses.analytes & ~done],
            ),
            "no_nominal": (
                "Not used, for lack of a concentration: {}.",
                study.samples.index[unstated],
            ),
            "run_curve": (
                "Too few calibrants in batch {}, so the curve of the whole run was used.",
                study.levels("batch", borrowed),
            ),
            "no_standard": (
                "Calibrated by area alone, without an internal standard: {}.",
                labels[external & internal_standards(study).any()],
            ),
            "lod_above_lloq": (
                "The LOD is estimated above a passing calibrant, and so marks no value, for {}.",
                labels[table.index[table["lod"] > table["lloq"]].unique()],
            ),
            "few_blanks": (
                f"No LOD, which needs a response in {_FEWEST_BLANKS} blanks, for {{}}.",
                labels[table.index[few_blanks].unique()],
            ),
        }
        return {
            key: text.format(listing(names)) for key, (text, names) in found.items() if len(names)
        }

    def sentence(self) -> str:
        weights = {"none": "unweighted", "1/x": "weighted 1/x", "1/x2": "weighted 1/x²"}
        scope = "each batch" if self.per == "batch" else "the whole run"
        return (
            f"Concentrations were read from {self.curve} calibration curves "
            f"({weights[self.weighting]}, for {scope}) of the peak area, over that of the internal "
            "standard where a compound had one. Calibrants passed if they read back within "
            f"{self.tolerance:g}% ({self.tolerance_lowest:g}% at the lowest level), and the lowest "
            "and highest passing levels set the limits of quantification"
            + (", the lower being at least the LOQ." if self.lloq_from == "loq" else ".")
        )


def curves_in_words(table: pd.DataFrame) -> str:
    return f"{(table['status'] == 'pass').sum():,} of {count(len(table), 'curve')} pass"


def _without_nominals(study: Study) -> str:
    if levels := table_of_levels(study):
        return (
            f"No calibrant ({listing(study.samples.index[study.rows('calibrant')], 3)}) is named "
            f"like a level of the table of concentrations ({listing(levels, 3)}). Give each its "
            "level in a sample column level."
        )
    return (
        "The calibrants have no concentrations: add a table of them as a sheet, paste it, "
        "or fill in a sample column concentration."
    )


def _basis(study: Study) -> Amounts:
    """Calibrants with a sample amount were prepared like samples; others are like extracts."""
    amount = amounts_in(study.samples, SAMPLE_AMOUNT)
    if not (own := study.rows("calibrant") & (amount.numbers > 0)).any():
        return amounts_in(study.samples, EXTRACT_VOLUME)
    if len(kinds := set(zip(amount.numbers[own], amount.units[own], strict=True))) > 1:
        raise MetaboDeskError(
            f"The calibrants differ in '{amount.name}'. Give all of them the same."
        )
    ((number, unit),) = kinds
    return Amounts(amount.name, np.full(len(own), number), np.full(len(own), unit, object))
