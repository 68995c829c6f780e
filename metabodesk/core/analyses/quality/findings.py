"""The sentences of the verdict that are based on measured values."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.acceptance import FAIL, WARN, Acceptance
from metabodesk.core.analyses.quality.batch_effect import BatchEffects
from metabodesk.core.analyses.quality.outliers import Suggestions
from metabodesk.core.analyses.quality.precision import FeatureQuality
from metabodesk.core.numerics import nanstats
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study.design_check import Finding, Level, naming_batches
from metabodesk.core.study.peak_measures import peak_measures
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

GOOD_RSD, USABLE_RSD, USABLE_D_RATIO, USABLE_BLANK_RATIO = 20.0, 30.0, 50.0, 3.0
_SLIGHT_SHARE, _LARGE_SHARE = 10, 30  # percent of the variance
_WORSE = 1.1
_FEWEST_BATCHES = 4  # to tell which one is odd


def on_injections(raw: Study, acceptance: Acceptance) -> Iterator[Finding]:
    if not INTENSITIES.is_met(raw):
        sentence = "Many values are negative, so they are not raw intensities and say little of QC."
        yield Finding("not_intensities", "warn", sentence)
    if waiting := raw.not_acquired:
        sentence = f"Not yet acquired: {count(len(waiting), 'injection')} of the sequence."
        yield Finding("not_acquired", "info", sentence)
    ids, reasons = raw.samples.index, acceptance.reasons()
    for judged, noun, name in (
        (raw.kept_rows, "injection", "limits"),
        (raw.rows("blank"), "blank", "blanks"),
    ):
        rows = raw.in_run_order(judged)
        if not any((check.grade[rows] >= 0).any() for check in acceptance.checks):
            continue
        outcomes: list[tuple[int, str, Level, str]] = [
            (FAIL, "failed", "bad" if noun == "injection" else "warn", "failed the limits"),
            (WARN, "close", "info", "passed with a warning"),
        ]
        for grade, outcome, level, verb in outcomes:
            if len(found := rows[acceptance.grade[rows] == grade]):
                few = len(found) <= 2
                which = listing((ids[row] + f" ({reasons[row]})" * few for row in found), 3)
                sentence = f"{len(found):,} of {count(len(rows), noun)} {verb}: {which}."
                yield Finding(f"{name}_{outcome}", level, sentence, tuple(ids[found]))
        if not (acceptance.grade[rows] == FAIL).any():
            sentence = f"No {noun} failed the acceptance limits."
            yield Finding(f"{name}_passed", "good", sentence)


def on_set_aside(raw: Study, processed: Study) -> Iterator[Finding]:
    if aside := tuple(raw.samples.index[processed.excluded & ~raw.excluded]):
        sentence = f"The recipe takes out {count(len(aside), 'injection')}: {listing(aside, 3)}."
        yield Finding("set_aside", "info", sentence, aside)


def on_standards(raw: Study, acceptance: Acceptance) -> Iterator[Finding]:
    figures = acceptance.figures
    steady, erratic = (figures.standards.columns[on] for on in (~figures.erratic, figures.erratic))
    if not np.isnan(scatter := nanstats.median(figures.scatter[~figures.erratic])):
        sentence = (
            f"{count(len(steady), 'internal standard')} typically "
            f"{'vary' if len(steady) > 1 else 'varies'} by {scatter:.0f}% within a batch."
        )
        level: Level = "good" if scatter <= GOOD_RSD else "warn"
        yield Finding("standards", level, sentence, features=tuple(steady))
    if len(erratic):
        names = listing(raw.features["label"].loc[erratic], 2)
        sentence = f"Not used for the limits, because this standard varies too much: {names}."
        yield Finding("erratic_standards", "warn", sentence, features=tuple(erratic))


def on_peaks(raw: Study, acceptance: Acceptance) -> Iterator[Finding]:
    ids, rows = raw.samples.index, raw.active_rows
    for measure in peak_measures(raw):
        off = np.where(rows, acceptance.figures.table[measure.column], np.nan)
        if np.isnan(off).all():
            continue
        low, high = (measure.in_words(end(off)) for end in (np.nanmin, np.nanmax))
        sentence = f"The injections' {measure.title.lower()} ranges from {low} to {high}"
        limit = getattr(acceptance.limits, measure.limit)
        level: Level = "good" if limit else "info"
        if beyond := tuple(ids[np.abs(off) > (limit or np.inf)]):
            sentence, level = f"{sentence}; beyond the limit in {listing(beyond, 3)}", "warn"
        yield Finding(measure.column, level, sentence + ".", beyond)


def on_odd_batches(raw: Study, acceptance: Acceptance) -> Iterator[Finding]:
    """The limits compare within batches, so they pass a batch that went wrong as a whole."""
    table = acceptance.figures.qc_correlation
    rows = raw.samples.index.get_indexer(table.index)
    kept = ~raw.excluded[rows]
    batch, r = raw.labels("batch")[rows[kept]], table.to_numpy(float)[np.ix_(kept, kept)]
    names = [name for name in raw.batches if (batch == name).any()]
    if len(names) < _FEWEST_BATCHES:
        return
    apart = 1 - np.array([nanstats.median(r[batch == n][:, batch != n].ravel()) for n in names])
    usual = nanstats.median(apart)
    odd = apart > np.fmax(usual + 4 * nanstats.robust_sd(apart), np.fmax(1.5 * usual, usual + 0.02))
    if found := [name for name, is_odd in zip(names, odd, strict=True) if is_odd]:
        sentence = (
            f"In raw values, the QCs of {naming_batches(raw, found)} are unlike the others "
            f"(r {1 - apart[odd].max():.2f}, where {1 - usual:.2f} is usual)."
        )
        members = raw.active_rows & np.isin(raw.labels("batch"), found)
        yield Finding("odd_batch", "warn", sentence, tuple(raw.samples.index[members]))


def on_outliers(suggestions: Suggestions) -> Iterator[Finding]:
    if reasons := suggestions.reasons:
        which = listing(reasons, 3)
        which += f" ({next(iter(reasons.values()))})" if len(reasons) == 1 else ""
        sentence = f"{count(len(reasons), 'suggested outlier')}: {which}."
        yield Finding("outliers", "warn", sentence, tuple(reasons))
    elif any(not np.isnan(each.excess).all() for each in suggestions.evidence.values()):
        yield Finding("no_outliers", "good", "No injection stands out from the rest.")


def on_features(raw: Study, quality: FeatureQuality) -> Iterator[Finding]:
    latest = quality.latest
    whose = "the " + count(len(latest), "kept " * (len(latest) < len(quality.raw)) + "feature")
    repeats = {
        "qc": "QC RSD",
        "reference": "RSD in references",
        "replicate": "RSD in repeats of one subject",
    }
    for name, rsd_name in repeats.items():
        before, after = quality.medians(f"{name}_rsd")
        if np.isnan(after):
            continue
        sentence = f"Median {rsd_name}{f' of {whose}' * (name == 'qc')} is {after:.1f}%"
        if quality.processed is not None:
            sentence += f" after processing (raw {before:.1f}%)"
        rsd = latest[f"{name}_rsd"].dropna()
        level: Level = "good" if after <= GOOD_RSD else "warn" if after <= USABLE_RSD else "bad"
        if name == "replicate":  # these may differ for biological reasons
            if level == "bad":
                sentence += ". If a subject's samples are time points, choose the time column"
            level = "good" if level == "good" else "info"
        elif after > _WORSE * before:
            sentence, level = f"{sentence}, worse than before", "warn"
        if name == "qc":
            sentence += f"; {(rsd <= USABLE_RSD).sum():,} of them are within {USABLE_RSD:g}%"
        poor = tuple(rsd.index[rsd > USABLE_RSD])
        yield Finding(f"{name}_rsd", level, sentence + ".", features=poor)

    standards = raw.features.index[internal_standards(raw)]
    gone = tuple(quality.raw.index.difference(quality.kept.union(standards), sort=False))
    if (lost := len(gone) / len(quality.raw)) > 0.5:
        sentence = f"The filters remove {lost:.0%} of the features, so the rest look better."
        yield Finding("most_removed", "warn", sentence, features=gone)
    ratio = latest.get("d_ratio", pd.Series()).dropna()
    if len(ratio) and raw.rows("sample").any():
        noisy = ratio > USABLE_D_RATIO
        sentence = (
            f"QCs typically vary {ratio.median():.0f}% as much as samples (the D-ratio); "
            f"{(~noisy).sum():,} of {whose} are within {USABLE_D_RATIO:g}%."
        )
        level = "good" if ratio.median() <= USABLE_D_RATIO else "warn"
        yield Finding("d_ratio", level, sentence, features=tuple(ratio.index[noisy]))
    if "blank_ratio" in quality.raw:
        background = quality.raw.index[quality.raw["blank_ratio"] < USABLE_BLANK_RATIO]
        background = background.difference(standards, sort=False)
        if len(background):
            left = len(background.intersection(quality.kept))
            sentence = (
                f"Under {USABLE_BLANK_RATIO:g} times the blanks' level: "
                f"{count(len(background), 'feature')}, of which {left or 'none'} "
                f"{'remains' if left < 2 else 'remain'} in the data."
            )
            level = "warn" if left > 0.05 * len(latest) else "info"
            yield Finding("background", level, sentence, features=tuple(background))


def on_batches(raw: Study, effects: BatchEffects) -> Iterator[Finding]:
    stages = list(effects.stages.values())
    before, after = stages[0].technical, stages[-1].technical
    if (stages[-1].table["class"] == "").all():
        return
    causes = ["Batch"] * (len(raw.batches) > 1) + ["order"] * (not np.isnan(raw.position).all())
    sentence = (
        f"{listing(causes).capitalize()} {'explain' if causes[1:] else 'explains'} {after:.0f}% "
        f"of the variance in {effects.judged_on}"
    )
    affected = stages[-1].table.index[~stages[-1].table["class"].isin(("none", ""))]
    # In a small study, chance alone gives each feature a share.
    slight = after <= _SLIGHT_SHARE or len(affected) <= 0.05 * len(stages[-1].table)
    level: Level = "good" if slight else "warn" if after <= _LARGE_SHARE else "bad"
    if stages[1:]:
        sentence += f" (raw {before:.0f}%)."
    else:
        sentence += "." if slight else ". Add a correction step."
    yield Finding("batch_effect", level, sentence, features=tuple(affected))

    # Where QCs do not behave like samples, a correction adds their drift to the samples.
    gain = (stages[-1].technical_by_feature - stages[0].technical_by_feature).dropna()
    if len(harmed := gain.index[gain > _LARGE_SHARE]) > max(0.02 * len(gain), 4):
        sentence = (
            f"In {count(len(harmed), 'kept feature')}, batch and order explain much more of the "
            "variance than before. Their QCs may not behave like the samples."
        )
        worst_first = tuple(gain[harmed].sort_values(ascending=False, kind="stable").index)
        yield Finding("made_worse", "warn", sentence, features=worst_first)

    pca, ids = stages[0].residuals, raw.samples.index
    if pca and pca.jumps:
        places = listing((ids[jump.after[0]] for jump in pca.jumps), 3)
        sentence = (
            f"Many features jump at once before {places}. If the run was interrupted or the "
            "instrument serviced there, start a new batch."
        )
        after_jump = tuple(ids[np.concatenate([jump.after for jump in pca.jumps])])
        yield Finding("unrecorded_batch", "warn", sentence, after_jump)
