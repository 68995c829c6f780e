"""Writes a result's tables into a folder."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from metabodesk.core.figures import described_features, described_samples
from metabodesk.core.result import Result


def write_results(result: Result, folder: Path) -> None:
    study = result.study
    tables = {
        "processed": study.to_frame(),
        "normalized": pd.DataFrame(study.linear(), study.samples.index, study.features.index),
        "samples": described_samples(study),
        "features": described_features(study),
        "removed": result.removed.set_index("id"),
        **result.tables,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=table.index.name is not None)
    (folder / "recipe.toml").write_text(result.recipe.to_toml(), "utf-8")
