"""Keeps what is known of the amounts in each injection, when a batch is appended.

Steps read amounts from whole columns, so two tables that are merely stacked would be misread.
Here `old` is the study with its edits, and `new` has the feature ids of the joined study.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Mask, Texts
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.recipe.processing import Processing
from metabodesk.core.steps.quantify.base import LIMITS
from metabodesk.core.steps.quantify.calibrate import Calibrate
from metabodesk.core.study.amounts import (
    BATCH_LEVEL,
    EXTRACT_VOLUME,
    NOMINAL,
    NOMINAL_UNIT,
    SAMPLE_AMOUNT,
    STANDARD_VOLUME,
    Amounts,
    Nominal,
    amounts_in,
    is_panel,
    standard_amounts,
    stated_dilutions,
    unit_columns,
)
from metabodesk.core.study.feature_columns import described, feature_texts
from metabodesk.core.study.metadata import sample_table
from metabodesk.core.study.standards import ASSIGNED
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import conversion, spelled, units_of
from metabodesk.core.wording import listing

_PREPARATION = (SAMPLE_AMOUNT, STANDARD_VOLUME, EXTRACT_VOLUME)


def check_compounds(old: Study, new: Study, changes: list[str]) -> None:
    """A compound has one row, so what that says must hold for both batches."""
    ids = old.features.index.intersection(new.features.index)
    ours, theirs = (study.features.index.get_indexer(ids) for study in (old, new))
    labels = old.features["label"].to_numpy()[ours]
    for label, unit, other in zip(labels, units_of(old)[ours], units_of(new)[theirs], strict=True):
        if conversion(other, unit) != 1:
            raise MetaboDeskError(
                f"{label} is in {unit} in the study, and in {other} in the new batch. Export "
                "both in one unit."
            )
    if not (is_panel(old) or is_panel(new) or units_of(old).any()):
        return

    def differing(before: Amounts, after: Amounts) -> Mask:
        factors = list(map(conversion, after.units[theirs], before.units[ours]))
        a, b = before.numbers[ours], after.numbers[theirs]
        found: Mask = ~np.isnan(a + b) & ~np.isclose(a, b * factors, rtol=1e-9, atol=0)
        return found

    if (odd := differing(standard_amounts(old), standard_amounts(new))).any():
        raise MetaboDeskError(
            f"The new batch has another concentration of {listing(labels[odd])}, and a study "
            "holds one for each internal standard. Quantify the batch as a study of its own."
        )
    for name in LIMITS:
        if (odd := differing(*(amounts_in(each.features, name) for each in (old, new)))).any():
            changes.append(
                f"The new batch has another {name.upper()} for {listing(labels[odd])}. The "
                "study's will apply to it."
            )
    a, b = feature_texts(old, ASSIGNED)[ours], feature_texts(new, ASSIGNED)[theirs]
    if (odd := (b != "") & (a != b)).any():
        changes.append(
            f"The new batch names another internal standard for {listing(labels[odd])}. The "
            "study's will apply to it."
        )


def _preparation(study: Study) -> list[Amounts]:
    return [stated_dilutions(study), *(amounts_in(study.samples, each) for each in _PREPARATION)]


def in_columns_of(old: Study, new: Study, changes: list[str]) -> Study:
    """With its dilution factors, sample amounts and volumes under the study's headers and units."""
    samples = new.samples.copy()
    headers = (None, *_PREPARATION)
    for header, ours, theirs in zip(headers, _preparation(old), _preparation(new), strict=True):
        if not (ours.name and theirs.name):
            continue
        numbers, given = theirs.numbers.copy(), ~np.isnan(theirs.numbers)
        if header:
            usual = "" if header == SAMPLE_AMOUNT else "µL"
            unit = min(set(ours.units[~np.isnan(ours.numbers)]) - {""}, default=usual)
            others = [own or max(theirs.units) or usual for own in theirs.units[given]]
            for other in set(others):
                if np.isnan(conversion(other, unit)) or bool(other) != bool(unit):
                    raise MetaboDeskError(
                        f"'{ours.name}' of the study is in {unit or 'no stated unit'}, and "
                        f"'{theirs.name}' of the new batch in {other or 'no stated unit'}. Give "
                        "both in one unit."
                    )
            numbers[given] *= [conversion(other, unit) for other in others]
            samples = samples.drop(columns=unit_columns(samples, header))
            for name in unit_columns(old.samples, header):
                samples[name] = np.where(given, unit, "")
        samples = samples.drop(columns=theirs.name).assign(**{ours.name: numbers})
        if ours.name != theirs.name:
            changes.append(f"Their '{theirs.name}' goes into the study's '{ours.name}'.")
    return replace(new, samples=sample_table(samples))


def with_own_amounts(
    joined: Study, old: Study, new: Study, recipe: Processing, changes: list[str]
) -> Study:
    """With levels of their own for the new calibrants and controls, if they need them."""
    n, ids = len(old.samples), joined.features.index
    typed = next((step.unit for step in recipe.steps if isinstance(step, Calibrate)), "")
    (ours, units), (theirs, others) = (_nominals(study, ids) for study in (old, new))
    # A batch that says nothing of its calibrants, or of its controls, has the study's levels.
    table = old.features.filter(regex=f"^{NOMINAL}").reindex(new.features.index)
    inherited = _nominals(replace(new, features=new.features[["label"]].join(table)), ids)[0]
    theirs *= _conversions(joined, (ours, units), (theirs, others), spelled(typed))
    for kind in ("calibrant", "control"):
        if np.isnan(theirs[rows := new.types == kind]).all() and (inherited[rows] > 0).any():
            theirs[rows] = inherited[rows]
            changes.append(f"Their {kind}s get the concentrations of the study's table of levels.")
    wanted = np.vstack([ours, theirs])
    units = np.where(np.isnan(ours).all(0) & (units == ""), others, units)

    def is_right(study: Study) -> bool:
        try:
            found = Nominal.of(apply_edits(study, recipe.edits, ()).study)
        except MetaboDeskError:  # such as two units in one column
            return False
        stated = ~np.isnan(wanted).all(0) & (units != "")
        return _same(found.values, wanted) and bool((found.units == units)[stated].all())

    if not is_right(joined):
        joined = _with_levels(described(joined, units != "", {NOMINAL_UNIT: units}), theirs)
        changes.append(
            "Their calibrants and controls keep their own concentrations. The sample column "
            f"{BATCH_LEVEL} names each one's column in the Features table."
        )
    after = _preparation(apply_edits(joined, recipe.edits, ()).study)
    misread = [] if is_right(joined) else ["the concentrations of calibrants and controls"]
    for found, *parts in zip(after, _preparation(old), _preparation(new), strict=True):
        if not (
            _same(found.numbers[:n], parts[0].numbers)
            and _same(found.numbers[n:], parts[1].numbers)
        ):
            misread.append(f"'{parts[0].name or parts[1].name or found.name}'")
    if misread:
        raise MetaboDeskError(
            f"Appending would change how {listing(misread)} would be read. Give both batches "
            "sheets with the same headers, such as dilution_factor."
        )
    return joined


def _same(ours: Floats, theirs: Floats) -> bool:
    return np.allclose(ours, theirs, rtol=1e-9, atol=0, equal_nan=True)


def _nominals(study: Study, ids: pd.Index) -> tuple[Floats, Texts]:
    """Their values and units, for these features."""
    nominal, at = Nominal.of(study), study.features.index.get_indexer(ids)
    return np.where(at < 0, np.nan, nominal.values[:, at]), np.where(at < 0, "", nominal.units[at])


def _conversions(
    joined: Study, old: tuple[Floats, Texts], new: tuple[Floats, Texts], typed: str
) -> Floats:
    """For each feature, from the new batch's unit to the study's. `typed` is that of the step."""
    factors = np.ones(len(joined.features))
    for at in np.flatnonzero((old[0] > 0).any(0) & (new[0] > 0).any(0)):
        (ours, unit), (theirs, other) = ((v[:, at], u[at] or typed) for v, u in (old, new))
        factors[at] = conversion(other, unit)
        # Where only one has a unit, only the same levels show that the other shares it.
        unsure = bool(unit) != bool(other) and not np.isin(theirs[theirs > 0], ours).all()
        if unsure or np.isnan(factors[at]):
            raise MetaboDeskError(
                f"The known concentrations of {joined.features['label'].iloc[at]} are in "
                f"{unit or 'no stated unit'} in the study, and in {other or 'no stated unit'} in "
                "the new batch. Give both in one unit."
            )
    return factors


def _with_levels(joined: Study, nominals: Floats) -> Study:
    """`nominals` are those of its last injections. Replicates share a level."""
    first, batches = len(joined.samples) - len(nominals), joined.labels("batch")
    levels, columns, seen = joined.labels(BATCH_LEVEL), dict[str, Floats](), dict[bytes, str]()
    for row, amounts in enumerate(nominals, first):
        if joined.types[row] in ("calibrant", "control"):
            name = f"{joined.samples.index[row]} (batch {batches[row]})"
            # Those without any concentration may yet get different ones.
            is_known = not np.isnan(amounts).all()
            levels[row] = seen.setdefault(amounts.tobytes(), name) if is_known else name
            columns[NOMINAL + levels[row]] = amounts
    return replace(
        joined,
        samples=sample_table(joined.samples.assign(**{BATCH_LEVEL: levels})),
        features=joined.features.assign(**columns),
    )
