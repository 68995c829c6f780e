"""The quality figures that accompany each sample and feature. Imputed cells never count."""

from __future__ import annotations

import numpy as np
import pandas as pd

from metabodesk.core.arrays import Floats, Mask
from metabodesk.core.numerics import gappy
from metabodesk.core.study import Study


def measured_linear(study: Study, rows: Mask | slice) -> Floats:
    return np.where(study.measured(rows), study.linear(rows), np.nan)


def feature_figures(study: Study) -> pd.DataFrame:
    """All in percent. The QC figures are there only where the study has QCs."""
    samples = measured_linear(study, study.study_rows)
    figures = {"detected": gappy.ratio(100 * gappy.count(samples), len(samples))}
    if len(qcs := measured_linear(study, study.rows("qc"))):
        figures["qc_detected"] = 100 * gappy.count(qcs) / len(qcs)
        figures["qc_rsd"] = gappy.rsd(qcs)
        figures["qc_rsd_robust"] = gappy.rsd(qcs, robust=True)
        figures["d_ratio"] = 100 * gappy.ratio(gappy.sd(qcs), gappy.sd(samples))
    return pd.DataFrame(figures, index=study.features.index)


def sample_figures(study: Study) -> pd.DataFrame:
    measured = study.measured()
    figures = {"total_signal": study.linear().sum(1, where=measured), "missing": (~measured).sum(1)}
    return pd.DataFrame(figures, index=study.samples.index)


def described_features(study: Study) -> pd.DataFrame:
    """The feature table with its figures; a user's column of the same name gets `_input`."""
    return study.features.join(feature_figures(study), lsuffix="_input")


def described_samples(study: Study) -> pd.DataFrame:
    return study.samples.join(sample_figures(study), lsuffix="_input")
