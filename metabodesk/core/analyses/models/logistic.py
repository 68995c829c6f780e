"""A logistic equation of a few features, with its odds ratios and its cut-off."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.learners import Learner, Scores, Task
from metabodesk.core.analyses.models.refit import Matrix
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.study.scale import Scale

_ROUNDS, _TOLERANCE = 500, 1e-8
_RIDGE = 1e-8  # for a feature that is constant within a fold


@dataclass(frozen=True, eq=False)
class Equation:
    """The log odds of the positive class, from values on the study's scale."""

    intercept: float
    terms: pd.DataFrame  # by feature: coefficient, its standard error, and the values' SD
    cut_off: float
    subjects: int

    def odds_ratios(self, scale: Scale) -> pd.DataFrame:
        """With 95% Wald intervals. Only a logarithm has one ratio for every doubling."""
        from scipy.special import stdtr, stdtrit

        slope, error, sd = (self.terms[name] for name in ("coefficient", "se", "sd"))
        is_log, freedom = scale.kind == "log", max(self.subjects - len(slope) - 1, 1)
        step, reach = 1 / np.log2(scale.base) if is_log else sd, stdtrit(freedom, 0.975) * error
        ends = {"": slope, "_low": slope - reach, "_high": slope + reach}
        table = pd.DataFrame(
            {f"odds_ratio{end}": np.exp((at * step).clip(-700, 700)) for end, at in ends.items()}
        )
        table.insert(0, "coefficient", slope)
        p = 2 * stdtr(freedom, -np.abs(slope / error))
        return table.assign(per="doubling" if is_log else "SD", p_wald=p)

    def written(self, names: Sequence[str], scale: Scale) -> str:
        """With enough digits to be used on other samples."""
        parts = [f"{'−' if self.intercept < 0 else ''}{abs(self.intercept):.6g}"]
        for name, slope in zip(names, self.terms["coefficient"], strict=True):
            value = name if scale.kind == "linear" else f"{scale.name}({name})"
            parts.append(f"{'−' if slope < 0 else '+'} {abs(slope):.6g} × {value}")
        return " ".join(parts)


@np.errstate(divide="ignore")  # a step to a likelihood of zero is halved like any bad one
def firth(design: Floats, y: Floats) -> Floats:
    """Logistic regression under Jeffreys' prior (Firth 1993). Unlike maximum likelihood, it has a
    solution where the groups separate completely, as small ones often do."""
    from scipy.linalg.lapack import dposv
    from scipy.special import expit

    slopes, step, best = np.zeros(design.shape[1]), np.zeros(design.shape[1]), -np.inf
    ridge = _RIDGE * (identity := np.eye(len(slopes)))
    signed = np.ascontiguousarray(design.T * (2.0 * y - 1))  # gives the odds of a row's own class
    for _ in range(_ROUNDS):
        trial = slopes + step
        right = expit(trial @ signed)
        wrong = 1 - right
        weighted = signed * (right * wrong)
        # One call gives the information's Cholesky root, and so its determinant, and its inverse.
        root, inverse, _ = dposv(weighted @ signed.T + ridge, identity)
        penalised = np.log(np.concatenate([right, root.diagonal()])).sum()
        if penalised < best:
            step /= 2
        else:
            slopes, best = trial, penalised
            leverage = (inverse @ weighted * signed).sum(0)
            step = inverse @ (signed @ (wrong + leverage * (wrong - 0.5)))
        if np.abs(step).max() <= _TOLERANCE:
            break
    return slopes


class Logistic(Learner):
    """Its cut-off is where both classes are equally likely, were they equally common."""

    title, sees_only_distances, gives_log_odds = "Logistic regression", False, True

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        task.context.progress(0.0)
        design = _design(task.x, task.x[task.train])
        slopes = firth(design[task.train], task.outcome.y)
        odds = design @ slopes - _cut_off(task.outcome)
        rule = partial(_equation, slopes, task.outcome)
        yield Scores(np.column_stack([-odds, odds]) / 2, np.abs(slopes[1:]), rule=rule)


def _design(x: Floats, training: Floats) -> Floats:
    sd = training.std(0)
    return np.column_stack([np.ones(len(x)), x / np.where(sd > 1e-12, sd, 1)])


def _cut_off(outcome: Outcome) -> float:
    controls, cases = outcome.members.sum(0)
    return float(np.log(cases / controls))


def _equation(slopes: Floats, outcome: Outcome, training: Matrix) -> Equation:
    from scipy.special import expit

    design = _design(training.values, training.values)
    if np.linalg.matrix_rank(design, 1e-6) < len(slopes):
        raise NotApplicable(
            "A feature of the panel is constant, or follows from the others. Take it out."
        )
    chance = expit(design @ slopes)
    covariance = np.linalg.inv((design.T * chance * (1 - chance)) @ design)
    variances, subjects = covariance.diagonal(), outcome.subject_count
    if subjects < len(outcome):  # the sandwich allows for repeats, but vanishes at a perfect fit
        pulls = np.zeros((subjects, len(slopes)))
        np.add.at(pulls, outcome.subjects, design * (outcome.y - chance)[:, None])
        sandwich = ((pulls @ covariance) ** 2).sum(0) * subjects / (subjects - 1)
        variances = np.maximum(variances, sandwich)
    sd = training.values.std(0) * training.divisor
    terms = {"coefficient": slopes[1:] / sd, "se": np.sqrt(variances[1:]) / sd, "sd": sd}
    intercept = slopes[0] - terms["coefficient"] @ training.centre
    return Equation(intercept, pd.DataFrame(terms, training.features), _cut_off(outcome), subjects)
