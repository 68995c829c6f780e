"""A lab's acceptance limits, and each injection's pass, warn or fail against them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.injections import InjectionMetrics
from metabodesk.core.analyses.quality.peers import FEWEST_PEERS
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.core.study.peak_measures import peak_measures
from metabodesk.core.study.study import Study

STATUSES = ("pass", "warn", "fail")
PASS, WARN, FAIL = range(3)
NOT_ACQUIRED = "not yet acquired"


@dataclass(frozen=True, kw_only=True)
class AcceptanceLimits(Settings):
    max_signal_fold: float | None = param(
        10.0,
        "Sample signal",
        "How many times a sample's total signal may be above or below its batch's median.",
        low=1.01,
        unit="×",
    )
    max_qc_signal: float | None = param(
        50.0,
        "QC signal",
        "How far a QC's total signal may be from the median of its batch's QCs.",
        low=0.1,
        unit="%",
    )
    max_missing: float | None = param(
        30.0,
        "Extra missing",
        "The share of all features that an injection may lack, beyond what is usual for its type.",
        low=0.1,
        high=100,
        unit="%",
    )
    min_qc_correlation: float | None = param(
        0.9,
        "QC correlation",
        "The least correlation of a QC's log intensities with the median of its batch's QCs.",
        low=0,
        high=0.9999,
    )
    max_standard: float | None = param(
        50.0,
        "Internal standards",
        "How far a standard may be from its batch's median. With half beyond, an injection fails.",
        low=0.1,
        unit="%",
    )
    max_blank: float | None = param(
        30.0,
        "Blank level",
        "The median feature's level in a blank, as a share of its usual level.",
        low=0.001,
        unit="%",
    )
    max_carry_over: float | None = param(
        2.0,
        "Carry-over",
        "The share of an injection's strongest features that may reach the blank after it.",
        low=0.001,
        unit="%",
    )
    max_rt_shift: float | None = param(
        30.0,
        "Retention shift",
        "How much earlier or later than usual an injection's typical peak may come.",
        low=0.01,
        unit="s",
    )
    max_width_change: float | None = param(
        50.0,
        "Width change",
        "How much wider or narrower than usual an injection's typical peak may be.",
        low=0.1,
        unit="%",
    )
    max_mass_error: float | None = param(
        10.0,
        "Mass error",
        "How far an injection's typical peak may be from its feature's m/z.",
        low=0.01,
        unit="ppm",
    )
    warn_at: float = param(
        75.0, "Warn at", "The share of a limit at which to warn.", low=1, high=100, unit="%"
    )


@dataclass(frozen=True, eq=False)
class Check:
    title: str
    parameter: str
    grade: Ints  # of each injection: PASS, WARN, FAIL, or -1 where it does not apply
    reasons: dict[int, str]  # for the rows that do not pass


@dataclass(frozen=True, eq=False)
class Acceptance:
    limits: AcceptanceLimits
    figures: InjectionMetrics
    checks: tuple[Check, ...]
    grade: Ints  # the worst of the checks

    def tally(self, study: Study) -> str:
        grades = np.bincount(self.grade[~study.excluded], minlength=len(STATUSES))
        return ", ".join(f"{n:,} {status}" for n, status in zip(grades, STATUSES, strict=True))

    def reasons(self) -> list[str]:
        """For each injection, worst first."""
        return [
            "; ".join(
                check.reasons[row]
                for check in sorted(self.checks, key=lambda check: -check.grade[row])
                if row in check.reasons
            )
            for row in range(len(self.grade))
        ]


def judge(
    study: Study, figures: InjectionMetrics, limits: AcceptanceLimits, *more: Check
) -> Acceptance:
    checks = tuple(c for c in (*_checks(study, figures, limits), *more) if (c.grade >= PASS).any())
    grade = np.max([np.full(len(study.samples), PASS), *(c.grade for c in checks)], axis=0)
    return Acceptance(limits, figures, checks, grade)


def signal_in_words(ratio: float) -> str:
    if ratio <= 0:
        return "no signal"
    side, fold = ("above", ratio) if ratio > 1 else ("below", 1 / ratio)
    size = f"{fold:,.{int(fold < 10)}f} times" if fold >= 2 else f"{abs(ratio - 1):.0%}"
    return f"total signal {size} {side} the usual"


def missing_in_words(extra: float) -> str:
    return f"{extra:.0f}% more of the features missing than usual"


def _checks(study: Study, figures: InjectionMetrics, limits: AcceptanceLimits) -> Iterator[Check]:
    def check(
        title: str, parameter: str, value: Floats, used: Floats, words: Callable[[float], str]
    ) -> Check:
        """`used` is the share of the limit that each injection takes up."""
        grade = np.select(
            [used > 1, used > limits.warn_at / 100, used >= 0], [FAIL, WARN, PASS], -1
        )
        reasons = {int(row): words(value[row]) for row in np.flatnonzero(grade > PASS)}
        return Check(title, parameter, grade, reasons)

    figure = {str(name): column.to_numpy(float) for name, column in figures.table.items()}
    # The first QCs of a run are compared with samples, and so get the limit for samples.
    is_qc = (study.types == "qc") & ((study.rows("qc") & ~figures.lost).sum() >= FEWEST_PEERS)
    ratio = figure["signal_ratio"]
    if limit := limits.max_signal_fold:
        used = np.where(is_qc, np.nan, np.abs(np.log(ratio.clip(1e-300))) / np.log(limit))
        yield check("Sample signal", "max_signal_fold", ratio, used, signal_in_words)
    if limit := limits.max_qc_signal:
        used = np.where(is_qc, 100 * np.abs(ratio - 1) / limit, np.nan)
        yield check("QC signal", "max_qc_signal", ratio, used, signal_in_words)
    if limit := limits.max_missing:
        extra = figure["extra_missing"]
        yield check("Missing", "max_missing", extra, extra.clip(0) / limit, missing_in_words)
    if (limit := limits.min_qc_correlation) is not None:
        r, words = figure["qc_correlation"], "correlates only {:.3f} with its batch's QCs".format
        yield check("QC correlation", "min_qc_correlation", r, (1 - r) / (1 - limit), words)
    if (limit := limits.max_standard) and figures.standards.shape[1]:
        yield _standards_check(study, figures, limit, limits.warn_at / 100)
    if limit := limits.max_blank:
        level, words = figure["blank_level"], "holds {:.0f}% of the usual signal".format
        yield check("Blank level", "max_blank", level, level / limit, words)
    if limit := limits.max_carry_over:
        carried, words = figure["carry_over"], "holds {:.1f}% of the injection before it".format
        yield check("Carry-over", "max_carry_over", carried, carried / limit, words)
    for measure in peak_measures(study):
        if limit := getattr(limits, measure.limit):
            off = figure[measure.column]
            yield check(measure.title, measure.limit, off, np.abs(off) / limit, measure.as_reason)


def _standards_check(
    study: Study, figures: InjectionMetrics, limit: float, warn_at: float
) -> Check:
    standards = figures.standards.loc[:, ~figures.erratic]
    scatter = figures.scatter[~figures.erratic]
    deviations = standards.to_numpy(float)
    used = np.abs(deviations) / limit
    judged, beyond, near = nanstats.count(used, 1), (used > 1).sum(1), (used > warn_at).sum(1)
    # Among many standards, one is often beyond the limit by chance.
    alone = (np.abs(deviations) > np.fmax(limit, np.fmin(4 * scatter, 99))).any(1)
    grade = np.select(
        [judged == 0, 2 * beyond >= judged, alone | (2 * near >= judged)], [-1, FAIL, WARN], PASS
    )
    labels, reasons = study.features["label"].loc[standards.columns], {}
    for row in np.flatnonzero(grade > PASS):
        worst = int(np.nanargmax(used[row]))
        off = deviations[row, worst]
        fault = "not found" if off == -100 else f"off by {max(off, -99):+.0f}%"
        reason = f"{labels.iloc[worst]} {fault}"
        if near[row] > 1:
            reason += f", with {near[row] - 1} more of {judged[row]} standards"
        reasons[int(row)] = reason
    return Check("Standards", "max_standard", grade, reasons)


def acceptance_table(study: Study, acceptance: Acceptance) -> pd.DataFrame:
    """Every injection in run order, and then those of the sequence that have no data yet."""
    table = study.samples[[name for name in ("type", "batch", "order") if name in study.samples]]
    table = table.assign(
        status=np.array(STATUSES)[acceptance.grade],
        reasons=acceptance.reasons(),
        excluded=np.where(study.excluded, "yes", ""),
    )
    table = table.join(acceptance.figures.table.dropna(axis=1, how="all")).iloc[study.run_order]
    if not study.not_acquired:
        return table
    waiting = pd.Index(study.not_acquired, name="sample")
    return pd.concat([table, pd.DataFrame({"status": NOT_ACQUIRED}, waiting)])


def reinjection_list(study: Study, acceptance: Acceptance) -> pd.DataFrame:
    """The injections that failed, with all that the sheet says of them, such as their vials.

    An excluded sample still needs a new injection; an excluded QC does not.
    """
    wanted = np.isin(study.types, ("sample", "reference", "calibrant", "control")) | study.rows(
        "qc"
    )
    failed = (acceptance.grade == FAIL) & wanted
    table = study.samples.rename(columns={"reasons": "reasons_input"})
    table.insert(0, "reasons", acceptance.reasons())
    return table.take(study.in_run_order(failed))
