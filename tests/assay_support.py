"""A study in two modes, each with its own order, batches, drift and QCs."""

import numpy as np
import pandas as pd

import metabodesk as md

SAMPLES = [f"S{number:02}" for number in range(1, 41)]
GROUPS = dict(zip(SAMPLES, ["control", "treated"] * 20, strict=True))
CHANGED = 6  # the first features of each mode are twice as high in the treated


def mode_frames(seed, features, lacking=(), qcs=12):
    """Values, samples and features. The samples' biology is the same whatever the seed."""
    rng, biology = np.random.default_rng(seed), np.random.default_rng(0).normal(0, 0.5, (40, 3))
    names = [str(name) for name in rng.permutation(SAMPLES) if name not in lacking]
    for number, place in enumerate(np.linspace(0, len(names) + qcs - 1, qcs).round().astype(int)):
        names.insert(place, f"QC{number + 1}")
    order = np.arange(len(names))
    sheet = pd.DataFrame(
        {
            "type": ["qc" if name.startswith("QC") else "sample" for name in names],
            "group": [GROUPS.get(name) for name in names],
            "order": order + 1,
            "batch": np.where(order < len(names) // 2, "A", "B"),
        },
        pd.Index(names, name="sample"),
    )
    logs = rng.uniform(14, 20, features) + rng.normal(0, 0.06, (len(names), features))
    logs += np.outer(order / len(order), rng.normal(0, 0.8, features))
    logs += np.outer(sheet["batch"] == "B", rng.normal(0, 0.4, features))
    is_sample = (sheet["type"] == "sample").to_numpy()
    logs[is_sample, :-3] += rng.normal(0, 0.35, (is_sample.sum(), features - 3))
    # The last three are the same compounds in every mode.
    logs[is_sample, -3:] += biology[[SAMPLES.index(name) for name in sheet.index[is_sample]]]
    logs[(sheet["group"] == "treated").to_numpy(), :CHANGED] += 1
    values = np.where(rng.random(logs.shape) < 0.02, np.nan, 2**logs)
    ids = pd.Index([f"M{number + 1}" for number in range(features)], name="feature")
    places = {"mz": rng.uniform(80, 900, features), "rt": rng.uniform(1, 12, features)}
    return pd.DataFrame(values, sheet.index, ids), sheet, pd.DataFrame(places, ids)


def mode(seed, features, **options):
    return md.Study.from_frames(*mode_frames(seed, features, **options))


def two_modes(lacking=()):
    return {"pos": mode(1, 120), "neg": mode(2, 40, lacking=lacking, qcs=10)}


def mode_files(folder, lacking=(), suffix=True):
    """pos.csv, pos_samples.csv, neg.csv and neg_samples.csv."""
    paths = []
    for name, study in two_modes(lacking).items():
        ids = study.samples.index + f"_{name}" * suffix
        table = study.features[["mz", "rt"]].join(study.to_frame().set_axis(ids).T)
        paths += [folder / f"{name}.csv", folder / f"{name}_samples.csv"]
        table.to_csv(paths[-2])
        study.samples.set_axis(ids).rename_axis("sample").to_csv(paths[-1])
    return paths
