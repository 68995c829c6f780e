"""A small simulated study with its raw files, and what is true of them."""

from dataclasses import replace
from functools import cache

import numpy as np

import metabodesk as md
from metabodesk.core.planning.example import example_study
from metabodesk.core.planning.raw_signal import Instrument, simulate_signal
from metabodesk.io.exporting.mzml import write_raw_files

RT_DRIFT, MASS_DRIFT = 20, 8


@cache
def small_signal():
    study = example_study(16, 24, 1)
    features = study.features.assign(rt=np.linspace(1, 4, 24).round(2))
    study = replace(study, values=np.nan_to_num(study.values, nan=3000) + 20_000, features=features)
    return simulate_signal(study, Instrument(rt_drift=RT_DRIFT, mass_drift=MASS_DRIFT))


def raw_folder(folder):
    write_raw_files(small_signal(), folder)
    return folder


def two_columns(folder):
    """Both name their injections alike. The files of each are in a subfolder."""
    study = small_signal().study
    other = study.with_values(
        study.values[::-1].copy(), features=study.features.assign(mz=study.features["mz"] - 2)
    )
    raw_folder(folder / "rp")
    write_raw_files(simulate_signal(other, Instrument(rt_drift=-RT_DRIFT)), folder / "hilic")
    gap = other.to_frame()
    gap.loc["S003", "F0005"] = np.nan
    return md.combine(rp=picked(), hilic=other.with_values(gap.to_numpy())), other.to_frame()


def picked(factor=1.0, gaps=()):
    """As a peak picker would report it: in units of its own, and with some peaks missed."""
    study = small_signal().study
    values = study.to_frame() * factor
    for sample, feature in gaps:
        values.loc[sample, feature] = np.nan
    return replace(study, values=values.to_numpy(), samples=study.samples.copy())
