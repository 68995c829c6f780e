"""Probabilistic quotient normalization."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.lots import lowest_lots
from metabodesk.core.numerics.multivariate.principal_components import gram
from metabodesk.core.numerics.nanstats import HUBER
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.intensities import by_injection
from metabodesk.core.steps.normalize.base import AgainstReference, Division, positive
from metabodesk.core.study.study import Study

_MOST_SAMPLES, _MOST_FEATURES = 200, 1500
_ROUNDS = 5
_PRIOR = 4  # samples of the typical variance that every feature starts with


@dataclass(frozen=True, kw_only=True)
class NormalizePqn(AgainstReference, Division):
    """Divides each injection by its median ratio to a reference spectrum.

    It removes differences in dilution, and assumes that most features do not change.
    """

    kind: ClassVar = "normalize_pqn"
    title: ClassVar = "PQN"
    citations: ClassVar = ("Dieterle F et al. (2006) Analytical Chemistry 78:4281",)

    steady_majority: bool = param(
        False,
        "Weigh steady features",
        "Features that vary little between samples count more, so those that differ between "
        "groups count less. It reads no groups.",
    )

    def fit(self, study: Study, context: Context) -> Floats:
        spectrum = self.spectrum(study, context.part(0, 2))

        factors = quotients(study, spectrum, context.part(1, 2))
        if not (self.steady_majority and study.study_rows.any()):
            return factors
        return _refined(
            study, factors, lowest_lots(study.lots(), ~np.isnan(spectrum), _MOST_FEATURES)
        )

    def apply(self, study: Study, fit: Floats, context: Context) -> StepResult:
        return replace(super().apply(study, fit, context), sentence=self.as_run(study).sentence())

    def sentence(self) -> str:
        text = f"Probabilistic quotient normalization was applied, {self.against()}."
        if self.steady_majority:
            text += (
                " Each factor was then refined by a robust mean of the log ratios, in which "
                "features were weighted by their inverse variance among the study samples."
            )
        return text


def quotients(study: Study, spectrum: Floats, context: Context) -> Floats:
    """Each injection's median ratio to the spectrum, over the features that both have."""
    return by_injection(
        lambda block: nanstats.median(positive(study, block) / spectrum, axis=1), study, context
    )


def _refined(study: Study, factors: Floats, columns: Ints) -> Floats:
    """Huber's weighted mean of what the median has left, with the weights updated in turns."""
    rows = some = study.in_run_order(study.study_rows)
    if len(rows) > _MOST_SAMPLES:  # not at even steps, which could fall in with alternating groups
        some = np.random.default_rng(0).choice(rows, _MOST_SAMPLES, replace=False)
    logs = np.log2(positive(study, slice(None), columns) / factors[:, None], order="C")
    gaps, learnt, shift = np.isnan(logs), study.study_rows.astype(float), np.zeros(len(logs))
    logs, seen = nanstats.zeroed(logs, gaps), (~gaps).astype(float)
    count, total, left = learnt @ seen, learnt @ logs, np.empty_like(logs)
    for _ in range(_ROUNDS):
        np.subtract(logs, shift[:, None], out=left)
        left -= (total - (learnt * shift) @ seen) / np.maximum(count, 1)
        left *= seen
        variance = nanstats.ratio(np.einsum("ij,ij,i->j", left, left, learnt), count - 1)
        # With few samples, a feature can be steady by chance.
        variance += nanstats.median(variance) * _PRIOR / (len(rows) + 1) + 1e-12
        sd = np.sqrt(np.nan_to_num(variance, nan=1))
        left *= 1 / sd
        # Noise averages out over features, but a change that many of them share does not.
        scaled = left.astype(np.float32)[some] * (count > 1)  # precise enough for a weight
        shared = np.einsum("ij,ij->j", gram(scaled) @ scaled, scaled).astype(float)
        shared = shared / np.maximum(np.einsum("ij,ij->j", scaled, scaled), 1e-9) + 1e-9
        weights = np.nan_to_num((count / len(rows)) ** 4 / variance / shared**2)
        shift += left.clip(-HUBER, HUBER, out=left) @ (sd * weights) / (seen @ weights + 1e-12)
    found: Floats = factors * np.exp2(shift)
    return found
