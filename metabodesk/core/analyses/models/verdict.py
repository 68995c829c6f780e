"""One sentence on whether a model is real."""

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.resampling import permutation_p
from metabodesk.core.study.design_check import Level

_ALPHA = 0.05
_USEFUL_Q2, _USEFUL_AUC = 0.4, 0.75
_SPOILED_Q2, _CLEAR_AUC = 0.1, 0.9  # without outliers, such an AUC goes with a Q² over 0.4


@dataclass(frozen=True, eq=False)
class PermutationTest:
    statistic: str
    observed: float  # from one repeat, as each of the shuffled ones is
    shuffled: Floats

    @property
    def p(self) -> float:
        return permutation_p(self.observed, self.shuffled)


@dataclass(frozen=True)
class ModelVerdict:
    sentence: str
    level: Level


def q2_verdict(
    noun: str, q2: float, spread: float, p: float, auc: float = np.nan, fit: str = ""
) -> tuple[str, Level]:
    """`fit` says how well the model fits the samples that it learnt from."""
    figure = f"Q² {q2:z.2f}" + ("" if np.isnan(spread) else f" ± {spread:.{2 + (spread < 0.005)}f}")
    if q2 < _SPOILED_Q2 and p <= _ALPHA and auc >= _CLEAR_AUC:
        evidence = f"AUC {auc:.2f}, {figure}, p = {p:.2g}{fit}"
        return (
            f"The groups separate, but some predictions are poor: look for outliers ({evidence}).",
            "warn",
        )
    return _verdict(noun, figure, q2 > 0, q2 >= _USEFUL_Q2, p, fit)


def auc_verdict(figures: dict[str, float], p: float) -> tuple[str, Level]:
    auc, low = figures["auc"], figures["auc_low"]
    figure = f"AUC {auc:.2f}, 95% CI {low:.2f}–{figures['auc_high']:.2f}"
    if not np.isnan(p):
        return _verdict("separation", figure, auc > 0.5, auc >= _USEFUL_AUC, p)
    if not low > 0.5:
        return f"Not shown to predict better than chance ({figure}).", "bad"
    if auc < _USEFUL_AUC:
        return f"Predicts better than chance, but weakly ({figure}).", "warn"
    return f"Predicts samples that it has not seen ({figure}).", "good"


def _verdict(
    noun: str, figure: str, predicts: bool, useful: bool, p: float, fit: str = ""
) -> tuple[str, Level]:
    evidence = f"({figure}{fit})" if np.isnan(p) else f"({figure}, p = {p:.2g}{fit})"
    if not predicts and p <= _ALPHA:
        return f"The {noun} beats shuffled labels, but is too weak to predict {evidence}.", "warn"
    if not predicts:
        return f"No real {noun} was found: it fails on unseen samples {evidence}.", "bad"
    if np.isnan(p):
        strength = "holds in cross-validation" if useful else "is weak in cross-validation"
        return f"The {noun} {strength}, and has had no permutation test {evidence}.", "info"
    if p > _ALPHA:
        return f"The {noun} is unproven: shuffled labels too often do as well {evidence}.", "bad"
    if not useful:
        return f"The {noun} is real but weak {evidence}.", "warn"
    return f"The {noun} is real {evidence}.", "good"
