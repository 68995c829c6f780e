"""Fresh simulated studies of the benchmark sizes."""

import numpy as np
import pandas as pd

import metabodesk as md

# injections, features, batches
SIZES = {
    "typical": (300, 3_000, 3),
    "large": (1_000, 10_000, 10),
    "window": (1_000, 20_000, 10),
    "long": (3_000, 3_000, 30),
    "huge": (3_000, 30_000, 30),
    "tall": (10_000, 500, 100),
}


def simulated(size, seed):
    """A QC at every sixth injection, drift, correlated biology and 5% gaps, in the QCs too."""
    n, p, batches = SIZES[size]
    rng = np.random.default_rng(seed)
    batch, place = np.divmod(np.arange(n), n // batches)
    is_sample = place % 6 != 0
    treated = rng.permuted(np.tile([True, False], (n, 1)), axis=1).ravel()[:n]
    logs = rng.normal(size=(n, p)) * rng.uniform(0.05, 0.25, p) + rng.uniform(12, 22, p)
    logs += rng.normal(0, 0.4, (batches, p))[batch]
    logs += rng.normal(-0.3, 0.4, (batches, p))[batch] * np.sin(2 * place / place.max())[:, None]
    logs += rng.normal(size=(n, 2)) @ rng.normal(0.04, 0.04, (2, p))
    logs[is_sample] += rng.normal(size=(is_sample.sum(), 8)) @ rng.normal(0, 0.12, (8, p))
    logs[is_sample] += rng.normal(0, 0.35, (is_sample.sum(), p))
    logs[is_sample & treated, : p // 20] += rng.normal(0, 0.6, p // 20)
    logs[rng.random((n, p)) < 0.05] = np.nan
    samples = pd.DataFrame(
        {
            "type": np.where(is_sample, "sample", "qc"),
            "batch": batch + 1,
            "order": np.arange(n) + 1,
            "group": np.where(is_sample, np.where(treated, "treated", "control"), ""),
            "age": np.where(is_sample, rng.integers(20, 80, n), np.nan),
            "weight": np.where(is_sample, rng.uniform(8, 12, n), np.nan),
        },
        [f"S{row:05d}" for row in range(n)],
    )
    features = pd.DataFrame(
        {
            "mz": rng.uniform(80, 1200, p),
            "rt": rng.uniform(0.5, 20, p),
            "class": rng.choice(list("ABCDE"), p),
        },
        [f"F{column:05d}" for column in range(p)],
    )
    return md.Study.from_arrays(np.exp2(logs).round(2), samples, features)


def write_files(study, folder):
    from metabodesk.io.exporting.table_writer import write_table

    files = [folder / "intensities.csv", folder / "samples.csv"]
    write_table(study.to_frame(), files[0])
    write_table(study.samples, files[1])
    return files
