"""Runs that arrive an injection at a time, and studies for an instrument's history."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

import metabodesk as md
from metabodesk.core.planning.example import example_study
from metabodesk.core.planning.raw_signal import Instrument, simulate_signal
from metabodesk.io.exporting.mzml import write_mzml
from tests.core.analyses.quality.runs import clean_run

FAILED = "s13"


class GrowingTable:
    """A run of 21 injections with a sheet for all of them. FAILED has a hundredth of the signal."""

    def __init__(self, folder, *, samples_in_columns=False):
        logs, self.rows = clean_run(features=40, stretches=4, batches=1)
        self.good = (2**logs).round(1).rename_axis("sample")
        self.values = self.good.copy()
        self.values.loc[FAILED] = (self.values.loc[FAILED] / 100).round(1)
        self.table, self.sheet = folder / "table.csv", folder / "samples.csv"
        self.rows.to_csv(self.sheet, index_label="sample")
        self.samples_in_columns = samples_in_columns

    def text(self, values):
        return (values.T.rename_axis("feature") if self.samples_in_columns else values).to_csv()

    def export(self, injections, *more):
        """The first injections, and further ones as (name, values)."""
        rows = [self.values.iloc[:injections], *(row.to_frame(name).T for name, row in more)]
        self.table.write_text(self.text(pd.concat(rows).rename_axis("sample")), newline="")


class GrowingFolder:
    """The first ten injections of a simulated run, as raw files. `failed` has lost its signal."""

    def __init__(self, place):
        study = example_study(12, 12, 1)
        self.study = study = study.take_samples(np.argsort(study.run_order) < 10)
        self.names = study.samples.index[study.run_order].tolist()
        self.failed = study.samples.index[study.in_run_order(study.rows("sample"))[-2]]
        self.good = simulate_signal(study, Instrument(fragmented=0, noise_ions=1))
        lost = np.where(study.samples.index == self.failed, 1e-3, 1)[:, None]
        self.signal = replace(self.good, area=self.good.area * lost)
        self.folder, self.compounds, self.sheet = (
            place / n for n in ("raw", "list.csv", "seq.csv")
        )
        self.folder.mkdir()
        study.features[["mz", "rt"]].to_csv(self.compounds, index_label="name")
        study.samples.to_csv(self.sheet)

    def acquire(self, name, *, again_as=""):
        """A re-injection succeeds, a day later."""
        row, path = self.study.samples.index.get_loc(name), self.folder / f"{again_as or name}.mzML"
        signal, later = (self.good, timedelta(1)) if again_as else (self.signal, timedelta(0))
        write_mzml(path, signal.scans(row), signal.started(row) + later)
        return path


def qc_study(seed, day=None, *, qcs=12, shift=0.0, names=("Alanine", "Urea", "Alanine-d4")):
    """QCs and four samples, an hour apart. `shift` is in minutes; the SD of the times is 0.01."""
    rng = np.random.default_rng(seed)
    ids = [f"QC_{n:02d}" for n in range(qcs)] + [f"S{n}" for n in range(4)]
    sheet = pd.DataFrame({"type": ["qc"] * qcs + ["sample"] * 4, "order": range(len(ids))}, ids)
    if day:
        sheet["Acquired Time"] = pd.date_range(f"{day} 08:00", periods=len(ids), freq="h").astype(
            str
        )

    def around(level, sd):
        return pd.DataFrame(rng.normal(level, sd, (len(ids), len(names))), ids, list(names))

    study = md.Study.from_frames(10 ** around(5, 0.03), sheet)
    measures = {"rt": around(3 + shift, 0.01), "width": around(0.1, 0.003)}
    return replace(study, measures=measures | {"mass_error": around(0.5, 0.3)})


def filled_history(path):
    """A baseline of two studies, and a third in which all peaks come 5 SD late."""
    history = md.History(path, "Orbitrap", "HILIC")
    for seed, (day, shift) in enumerate(
        [("2025-01-06", 0), ("2025-02-03", 0), ("2025-03-03", 0.05)]
    ):
        history.add(qc_study(seed, day, shift=shift), name=f"Study {seed + 1}")
    return history
