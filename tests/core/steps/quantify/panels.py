"""Small panels, and the two real ones."""

import numpy as np
import pandas as pd

import metabodesk as md
from tests.support import shared

LEVELS = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0]


def panel(samples, features=None, **columns):
    """Drug has an area ratio of a tenth of its concentration, in six calibrants and `samples`.

    Keywords become columns of the samples.
    """
    amounts = np.array([*LEVELS, *samples])
    names = [f"Cal{n}" for n in range(6)] + [f"s{n}" for n in range(len(samples))]
    standard = 1000.0 + 37 * (np.arange(len(names)) % 5)
    values = pd.DataFrame({"Drug": amounts / 10 * standard, "Drug D4": standard}, names)
    sheet = pd.DataFrame({"type": ["calibrant"] * 6 + ["sample"] * len(samples)}, names)
    sheet["Concentration (ng/ml)"] = pd.Series(LEVELS, names[:6])
    for name, cells in columns.items():
        sheet[name] = pd.Series(cells, names[-len(cells) :])
    return md.Study.from_frames(values, sheet, features and pd.DataFrame(features, values.columns))


def steroid_files():
    names = ("masshunter.csv", "samples.csv", "concentrations.csv")
    return [shared("targeted", "steroids", name) for name in names]


def lipid_files():
    sheets = ("samples.csv", "standards.csv", "dilutions.csv")
    table = shared("imports", "real", "mrmkit", "MRMkit_demo.tsv")
    return [table, *(shared("targeted", "lipids", name) for name in sheets)]
