"""What the ways to a concentration share: responses before, and amounts, limits and units after."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask, Texts
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import Fit, Phase, Step, StepResult
from metabodesk.core.steps.intensities import INTENSITIES, check_linear
from metabodesk.core.steps.normalize.base import EXTREME
from metabodesk.core.steps.normalize.own_standards import USED, OwnStandards, lost_standards
from metabodesk.core.steps.quantify.per_sample import PerSample, dilution_factors, unused_columns
from metabodesk.core.study.amounts import NOMINAL_UNIT, QUANTIFIED_BY, Amounts, amounts_in
from metabodesk.core.study.censoring import OUTSIDE, marked
from metabodesk.core.study.divisor import Divisor
from metabodesk.core.study.feature_columns import described, feature_texts
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import (
    AREA_RATIO,
    NO_UNIT,
    UNIT,
    conversion,
    in_concentrations,
    is_concentration,
    spelled,
    units_of,
)
from metabodesk.core.wording import count, listing

LIMITS = ("lod", "lloq", "uloq")


@dataclass(frozen=True, eq=False)
class Responses:
    """Each value over its internal standard's; as it is where the feature has none."""

    values: Floats
    standards: Texts  # by name, for each feature
    areas: Floats  # of those standards: 1 without one, and missing where it was not found
    analytes: Mask  # the features that are neither standards nor concentrations already

    @classmethod
    def of(cls, study: Study, *, lone_standard: bool = False) -> Responses:
        """With `lone_standard`, a table's only standard serves all that have no other."""
        is_standard = internal_standards(study)
        earlier = feature_texts(study, USED)
        is_ratio = units_of(study) == AREA_RATIO
        divided = (earlier != "") | is_ratio
        own = OwnStandards.of(study, is_standard, among=~divided & ~in_concentrations(study))
        if lone_standard and is_standard.sum() == 1:
            wanting = (own.columns < 0) & ~own.refused
            own = replace(own, columns=np.where(wanting, is_standard.argmax(), own.columns))
        areas, names = own.areas(study)
        # A normalization that keeps the scale of intensities passes over the blanks.
        areas[np.ix_(study.types == "blank", divided & ~is_ratio)] = np.nan
        analytes = ~is_standard & ~in_concentrations(study)
        return cls(study.values / areas, np.where(divided, earlier, names), areas, analytes)


@dataclass(frozen=True, eq=False)
class Quantified:
    """The diagnostic of every quantification."""

    found: pd.DataFrame  # with dilution factors, but before sample amounts: as controls are stated


@dataclass(frozen=True, eq=False)
class Reading:
    """Concentrations as injected. The arrays have all features; `done` tells which count."""

    done: Mask
    values: Floats
    units: Texts
    limits: tuple[Floats, Floats, Floats]  # LOD, LLOQ and ULOQ, which broadcast over the values


@dataclass(frozen=True, kw_only=True)
class Quantification(Step[Fit]):
    phase: ClassVar = Phase.QUANTIFY
    requires: ClassVar = (INTENSITIES, UNSCALED)
    from_the_values: ClassVar = False

    unit: str = param(
        "", "Unit", "Of the known concentrations, where no table gives it, such as nmol/L."
    )

    def check(self, study: Study) -> None:
        super().check(study)
        check_linear(study)

    def completed(self, units: Texts) -> Texts:
        return np.array([own or spelled(self.unit) or NO_UNIT for own in units], object)

    def quantified(
        self, study: Study, responses: Responses, reading: Reading, basis: Amounts, context: Context
    ) -> StepResult:
        """The study in the samples' concentrations. `basis` is that of `PerSample.of`."""
        done, ids = reading.done, study.features.index
        given = self.completed(reading.units)
        if odd := [unit for unit in set(given[done]) if not is_concentration(unit)]:
            raise MetaboDeskError(
                f"'{odd[0]}' is not known as a unit. Use one such as nmol/L, µM, ng/mL or pmol."
            )
        dilution, units = dilution_factors(study)[:, None], units_of(study)
        factors, sentences, warnings = np.ones(study.values.shape), set[str](), dict[str, str]()
        for unit in sorted(set(given[done])):
            per_sample, columns = PerSample.of(study, unit, basis), done & (given == unit)
            factors[:, columns] = dilution * per_sample.factors[:, None]
            units[columns] = per_sample.unit
            sentences.add(per_sample.sentence)
            warnings |= {"amounts_unused": per_sample.warning} if per_sample.warning else {}
        if (dilution != 1).any():
            sentences.add("Results were multiplied by each sample's dilution factor.")

        lost = np.isnan(responses.areas) & done
        usual = nanstats.median(responses.areas[study.active_rows])
        weak = (done & (responses.areas < usual / EXTREME)).any(1)
        if len(names := study.samples.index[weak & study.kept_rows & (study.types != "dilution")]):
            warnings["weak_standard"] = (
                f"An internal standard is over {EXTREME:g} times below its median, so that "
                f"concentrations may be far too high, in {listing(names)}."
            )
        after = study.masking(*np.nonzero(lost))
        divisor = Divisor.of(-np.log2(np.nan_to_num(factors, nan=1)), factors.shape)
        # No peak beside a standard that was found is less than can be detected.
        values = np.where(np.isnan(study.values), -np.inf, reading.values)
        after = marked(
            replace(after, divisors=(*after.divisors, divisor)),
            np.where(done, values, study.values) * factors,
            *(np.where(done, limit, np.nan) * factors for limit in reading.limits),
        )
        after = described(
            after,
            done,
            {UNIT: units, NOMINAL_UNIT: given, USED: responses.standards, QUANTIFIED_BY: self.kind},
        )
        # The standards stay for as long as a later step could need them.
        spent = internal_standards(study) & (done | ~responses.analytes).all()
        spent &= ~ids.isin(list(context.kept_features))
        found = pd.DataFrame(reading.values * dilution, study.samples.index, ids).loc[:, done]
        return StepResult(
            study=after.take_features(~spent),
            outcome=f"{count(done.sum(), 'compound')} in {_named(units[done])}",
            remark=outside_in_words(after.take_features(done)),
            removed_features=dict.fromkeys(ids[spent], "internal standard"),
            warnings=warnings | unused_columns(study, basis) | lost_standards(study, lost),
            diagnostics=(Quantified(found.replace([np.inf, -np.inf], np.nan)),),
            sentence=" ".join([self.sentence(), *sorted(sentences - {""})]),
        )


def _named(units: Texts) -> str:
    return listing(sorted({"an unstated unit" if unit == NO_UNIT else unit for unit in units}), 2)


def stated_limits(study: Study, among: Mask, units: Texts) -> tuple[Floats, Floats, Floats]:
    """Those that the feature table gives for these features, in the `units` of their values."""
    lod, lloq, uloq = limits = np.full((len(LIMITS), len(among)), np.nan)
    for name, found in zip(LIMITS, limits, strict=True):
        given = amounts_in(study.features[among], name)
        factors = np.array(list(map(conversion, given.units, units[among])), float)
        if (odd := np.isnan(factors) & ~np.isnan(given.numbers)).any():
            at = odd.argmax()
            raise MetaboDeskError(
                f"'{given.name}' of {study.features['label'][among].iloc[at]} is in "
                f"{given.units[at]}, which cannot be converted to the {units[among][at]} of its "
                "concentrations. Give the limit in that unit."
            )
        # Rounded, so that a value on the limit stays on it.
        found[among] = [float(f"{limit:.15g}") for limit in given.numbers * factors]
    return lod, lloq, np.where(uloq > 0, uloq, np.nan)


def outside_in_words(study: Study) -> str:
    origin = study.origin[study.study_rows]
    parts = [f"{n:,} {words}" for kind, words in OUTSIDE.items() if (n := (origin == kind).sum())]
    return f"Of the samples' {count(origin.size, 'value')}: {listing(parts)}." if parts else ""
