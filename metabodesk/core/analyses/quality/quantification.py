"""The quality of a targeted panel: its curves, its controls, and the identity of its peaks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.acceptance import FAIL, PASS, WARN, Check
from metabodesk.core.analyses.quality.peak_identity import (
    QUALIFIER,
    RETENTION,
    PeakCheck,
    peak_checks,
    peak_table,
)
from metabodesk.core.analyses.quality.peers import latest_study
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.steps.quantify.base import Quantified
from metabodesk.core.steps.quantify.calibrate import Calibration, curves_in_words
from metabodesk.core.study.amounts import Nominal, is_panel
from metabodesk.core.study.design_check import Finding
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.standards import ASSIGNED, internal_standards
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.study.units import in_concentrations, units_of
from metabodesk.core.wording import count, listing

_OF_PANELS = {ASSIGNED, "standard_area", "qualifier", "qualifier_ratio"}


@dataclass(frozen=True, eq=False)
class PanelChecks:
    """A table is missing where the study has nothing of the kind."""

    curves: pd.DataFrame | None
    calibrants: pd.DataFrame | None
    controls: pd.DataFrame | None  # by compound and level
    control_values: pd.DataFrame | None
    peaks: list[PeakCheck]
    max_bias: float
    findings: tuple[Finding, ...]

    def accuracy(self, raw: Study) -> Check:
        """A calibrant or control fails if most of its compounds are off; one gives a warning."""
        off = pd.Series(dtype=float)
        if (table := self.calibrants) is not None:
            off = (table["status"] != "pass")[table["status"] != "dropped"].astype(float)
        if (table := self.control_values) is not None:
            near = (table["accuracy"] - 100).abs() <= self.max_bias
            off = pd.concat([off, (~near)[table["nominal"] > 0].astype(float)])
        counts = off.groupby(level=0).agg(["sum", "size"]).reindex(raw.samples.index)
        wrong, judged = counts.to_numpy(float).T
        grade = np.select([2 * wrong > judged, wrong > 0, judged > 0], [FAIL, WARN, PASS], -1)
        reasons = {
            int(row): f"inaccurate for {wrong[row]:,.0f} of {count(judged[row], 'compound')}"
            for row in np.flatnonzero(grade > PASS)
        }
        return Check("Accuracy", "max_bias", grade, reasons)


@dataclass(frozen=True, kw_only=True)
class PanelQuality(Analysis):
    """Lists a panel's curves and calibrants, and judges its controls and its peaks.

    Controls get accuracy and precision. Peaks are compared with those of the calibrants.
    """

    kind: ClassVar = "quantification"
    title: ClassVar = "Quantification quality"
    per_assay: ClassVar = True

    max_bias: float = param(
        15.0, "Control bias", "How far a level's mean may be from nominal.", low=0, unit="%"
    )
    max_rsd: float = param(
        15.0, "Control RSD", "The highest SD / mean within a level.", low=0, unit="%"
    )
    qualifier_tolerance: float | None = param(
        30.0,
        "Qualifier ratio",
        "How far it may be from the calibrants', relative to that. A feature column "
        "qualifier_tolerance overrules this.",
        low=0,
        unit="%",
    )
    rt_tolerance: float | None = param(
        0.1,
        "Retention time",
        "How far it may be from that of the batch's calibrants. A feature column rt_tolerance "
        "overrules this.",
        low=0,
        unit="min",
    )

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        context.progress()
        checks, raw = self.checks(context.processed), context.processed.raw
        peaks = peak_table(raw, checks.peaks) if checks.peaks else None
        found = {
            "curves": checks.curves,
            "calibrants": checks.calibrants,
            "controls": checks.controls,
            "control_values": checks.control_values,
            "peaks": peaks,
        }
        if not (tables := {name: table for name, table in found.items() if table is not None}):
            raise NotApplicable(
                "No compound has been quantified: see the step Calibration curves."
                if raw.rows("calibrant").any()
                else "No targeted panel: this needs calibrants, controls of known concentration, "
                "or an export with internal standards and qualifiers or retention times."
            )
        parts = [curves_in_words(checks.curves)] if checks.curves is not None else []
        if (controls := checks.controls) is not None:
            passed = (controls["status"] == "pass").sum()
            how = " on precision alone" * bool(controls["nominal"].isna().all())
            parts.append(f"{passed:,} of {count(len(controls), 'control level')} pass{how}")
        if peaks is not None:
            parts.append(f"{count(len(set(peaks['feature'].items())), 'peak')} to check")
        return AnalysisResult(
            outcome="; ".join(parts),
            tables=tables,
            warnings={f.name: f.sentence for f in checks.findings if f.name == "controls_failed"},
            diagnostics=(checks,),
            sentence=self._sentence(controls is not None, {check.name for check in checks.peaks}),
        )

    def checks(self, processed: Processed) -> PanelChecks:
        raw, curves, calibrants, peaks = processed.raw, None, None, list[PeakCheck]()
        for stage in processed.done:
            if fit := stage.result.diagnostic(Calibration):
                curves = fit.table.drop(columns=["series", "column"])
                calibrants = _calibrant_table(processed.before(stage), fit)
        values = _control_values(processed)
        controls = None if values is None else self._by_level(values)
        if controls is not None and controls.empty:
            controls = None
        if is_panel(raw) or _OF_PANELS & {*raw.features.columns, *raw.measures}:
            peaks = peak_checks(raw, self.qualifier_tolerance, self.rt_tolerance)
        findings = tuple(_findings(raw, curves, controls, peaks))
        return PanelChecks(curves, calibrants, controls, values, peaks, self.max_bias, findings)

    def _by_level(self, values: pd.DataFrame) -> pd.DataFrame:
        near = (values["accuracy"] - 100).abs() <= self.max_bias
        groups = values.assign(near=near).groupby(
            ["feature", "level", "nominal", "unit"], sort=False, dropna=False
        )
        table = groups.agg(
            injections=("found", "size"),
            mean=("found", "mean"),
            accuracy=("accuracy", "mean"),
            rsd=("found", "std"),
            within_limit=("near", "sum"),
        ).reset_index(["level", "nominal", "unit"])
        table["rsd"] = 100 * nanstats.ratio(table["rsd"].to_numpy(), table["mean"].to_numpy())
        stated = table["nominal"].notna()
        table["within_limit"] = table["within_limit"].where(stated)
        fails = stated & ~((table["accuracy"] - 100).abs() <= self.max_bias)
        fails |= table["rsd"] > self.max_rsd
        status = np.select([fails, stated | table["rsd"].notna()], ["fail", "pass"], "")
        table.insert(1, "status", status)
        return table.loc[table["status"] != ""]

    def sentence(self) -> str:
        return self._sentence(True, {QUALIFIER, RETENTION})

    def _sentence(self, has_controls: bool, checked: set[str]) -> str:
        said = [
            f"A level of the controls passed if its mean was within {self.max_bias:g}% of nominal "
            f"and its RSD at most {self.max_rsd:g}%."
        ] * has_controls
        limits = {
            QUALIFIER: ("the qualifier ratio by over {:g}%", self.qualifier_tolerance),
            RETENTION: ("the retention time by over {:g} min", self.rt_tolerance),
        }
        told = [t.format(x) for name, (t, x) in limits.items() if name in checked and x is not None]
        if told:
            said.append(
                "Peaks were flagged, and kept, where they differed from the compound's expected "
                f"values in {' or '.join(told)}."
            )
        return " ".join(said) or "Calibrants were read back from their curves."


def _calibrant_table(study: Study, fit: Calibration) -> pd.DataFrame:
    parts = []
    for place, one in enumerate(fit.series):
        columns, at = np.nonzero((one.due & (fit.source == place).any(0)).T)
        rows, dropped = one.rows[at], study.origin[one.rows[at], columns] == Origin.MASKED
        accuracy = np.where(np.isinf(one.accuracy), np.nan, one.accuracy)[at, columns]
        verdicts = [one.passes[at, columns], dropped, ~one.used[at, columns]]
        figures = {
            "feature": fit.features[columns],
            "batch": "all" if one.batch is None else one.batch,
            "status": np.select(verdicts, ["pass", "dropped", "no peak"], "fail"),
            "nominal": fit.nominal.values[rows, columns],
            "found": accuracy * fit.nominal.values[rows, columns] / 100,
            "unit": fit.nominal.units[columns],
            "accuracy": accuracy,
            "response": fit.responses.values[rows, columns],
        }
        parts.append(pd.DataFrame(figures, study.samples.index[rows]))
    return pd.concat(parts)


def _control_values(processed: Processed) -> pd.DataFrame | None:
    """As they are reported, but before sample amounts. A panel without calibrants or
    concentrations still has a precision."""
    raw = processed.raw
    if not (controls := raw.rows("control")).any():
        return None
    imported = pd.DataFrame(measured_linear(raw), raw.samples.index, raw.features.index)
    parts = [found.found for s in processed.done if (found := s.result.diagnostic(Quantified))]
    table = pd.concat([imported.loc[:, in_concentrations(raw)], *parts], axis=1)
    nominal, latest = Nominal.of(raw), latest_study(processed)
    stated, units = nominal.values, np.where(in_concentrations(raw), units_of(raw), nominal.units)
    table *= _corrections(processed, table)
    if table.columns.empty:
        if raw.rows("calibrant").any():
            return None
        analytes = latest.take_features(~internal_standards(latest))
        table = pd.DataFrame(measured_linear(analytes), raw.samples.index, analytes.features.index)
        stated, units = stated * np.nan, np.full(len(units), "", object)
    wanted = controls[:, None] & raw.features.index.isin(table.columns)
    columns, at = np.nonzero((wanted & (raw.origin != Origin.MASKED.value))[raw.run_order].T)
    rows = raw.run_order[at]
    values = table.reindex(columns=raw.features.index).to_numpy(float)[rows, columns]
    figures = {
        "feature": raw.features.index[columns],
        "level": nominal.levels[rows],
        "nominal": stated[rows, columns],
        "found": values,
        "unit": units[columns],
        "accuracy": 100 * nanstats.ratio(values, stated[rows, columns]),
    }
    return pd.DataFrame(figures, raw.samples.index[rows]) if len(rows) else None


def _corrections(processed: Processed, found: pd.DataFrame) -> pd.DataFrame:
    """The factors by which steps have moved concentrations, and kept their unit."""
    factors = pd.DataFrame(1.0, found.index, found.columns)
    for stage in processed.adjustments:
        both = processed.before(stage), stage.study
        before, after = (pd.Series(units_of(study), study.features.index) for study in both)
        ids = found.columns.intersection(before.index[in_concentrations(both[0])])
        if len(ids := ids[after.reindex(ids) == before[ids]]):
            old, new = (
                pd.DataFrame(study.linear(), study.samples.index, study.features.index)[ids]
                for study in both
            )
            factors[ids] *= (new / old).reindex(found.index).fillna(1)
    return factors


def _findings(
    raw: Study, curves: pd.DataFrame | None, controls: pd.DataFrame | None, peaks: list[PeakCheck]
) -> Iterator[Finding]:
    labels = raw.features["label"]
    for name, noun, table in (("curves", "curve", curves), ("controls", "control level", controls)):
        if table is None:
            continue
        if failed := int((fails := table["status"] == "fail").sum()):
            features = tuple(table.index[fails].unique())
            sentence = (
                f"{failed:,} of {count(len(table), noun)} {'fails' if failed == 1 else 'fail'}: "
                f"{listing(labels.get(feature, feature) for feature in features)}."
            )
            yield Finding(f"{name}_failed", "bad", sentence, features=features)
        else:
            yield Finding(f"{name}_passed", "good", f"Every {noun} passes ({len(table):,}).")
    for check in peaks:
        if (odd := check.fails).any():
            worst = np.argsort(-odd.sum(0), kind="stable")[: odd.any(0).sum()]
            sentence = (
                f"The {check.name} is outside its limit in {count(odd.sum(), 'peak')}, of "
                f"{listing(labels.iloc[worst], 3)}."
            )
            name = "retention_outside" if check.name == RETENTION else "qualifiers_outside"
            yield Finding(name, "warn", sentence, features=tuple(raw.features.index[worst]))
