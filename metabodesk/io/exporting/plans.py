"""Writes what planning makes: a simulated study, and a sequence for Xcalibur."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.planning.simulation import Simulated
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.parameters import Picks, Settings, param
from metabodesk.core.study.metadata import as_text
from metabodesk.core.wording import suggestion
from metabodesk.io.exporting.csv_writer import csv_line
from metabodesk.io.exporting.results import matrix_table
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.formulas import guarded
from metabodesk.io.output import FilePath, refuse_inputs, replacing

_SIMULATED = ("intensities", "samples", "features", "truth", "truth_samples")
_SAMPLE_TYPES = {"qc": "QC", "blank": "Blank"}
_NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|\x00-\x1f]')


def simulation_files(folder: Path) -> list[Path]:
    return [folder / f"{name}.csv" for name in _SIMULATED]


def write_simulation(
    made: Simulated, folder: Path, inputs: Iterable[FilePath] = (), progress: Progress = UNWATCHED
) -> None:
    if folder.exists() and not folder.is_dir():
        raise MetaboDeskError(f"{folder}: is a file. Choose a folder.")
    study, paths = made.study, simulation_files(folder)
    refuse_inputs(paths, inputs)
    intensities = matrix_table(study, study.values)
    features = study.features.drop(columns="label")
    tables = (intensities, study.samples, features, made.features, made.samples)
    for table, path in zip(tables, paths, strict=True):
        write_table(table, path, progress=progress)


@dataclass(frozen=True, kw_only=True)
class Xcalibur(Settings):
    """What is left empty can be filled down in Xcalibur."""

    path: str = param("", "Data folder", "Where the instrument's computer stores the raw files.")
    method: str = param("", "Method", "The path of the instrument method.")
    volume: float | None = param(
        None, "Volume", "Of each injection.", low=0, unit="µL", unset="empty"
    )
    position: str | None = param(
        None,
        "Positions",
        "The sheet's column with each sample's place in the autosampler.",
        picks=Picks.SAMPLE_COLUMN,
        unset="none",
    )
    qc_position: str = param("", "QC vial", "The QC's place in the autosampler.")
    blank_position: str = param("", "Blank vial", "The blank's place in the autosampler.")
    reference_position: str = param("", "Reference vial", "The reference material's place.")

    def sequence(self, sheet: pd.DataFrame) -> bytes:
        """A planned sheet as the CSV file that Xcalibur imports. Raw files are named by sample."""
        _check_file_names(sheet.index)
        if self.position and self.position not in sheet:
            raise MetaboDeskError(
                f"The sheet has no column '{self.position}' with positions. "
                f"{suggestion(self.position, sheet.columns)}"
            )
        vials = {
            "qc": self.qc_position,
            "blank": self.blank_position,
            "reference": self.reference_position,
        }
        own = map(as_text, sheet[self.position]) if self.position else [""] * len(sheet)
        table = pd.DataFrame(
            {
                "Sample Type": [_SAMPLE_TYPES.get(kind, "Unknown") for kind in sheet["type"]],
                "File Name": sheet.index,
                "Sample ID": sheet.index,
                "Path": self.path,
                "Instrument Method": self.method,
                "Position": [
                    p or vials.get(k, "") for p, k in zip(own, sheet["type"], strict=True)
                ],
                "Inj Vol": as_text(self.volume),
                "Comment": [f"Batch {batch}" for batch in sheet["batch"]],
            }
        )
        opening = ["Bracket Type=4", *[""] * (table.shape[1] - 1)]
        rows = [opening, list(table.columns), *table.to_numpy().tolist()]
        text = b"".join(csv_line(cells)[:-1] + b"\r\n" for cells in rows)
        return text if text.isascii() else text.decode().encode("utf-8-sig")

    def write(self, sheet: pd.DataFrame, path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
        text = self.sequence(sheet)
        with replacing(path, inputs) as file:
            file.write(text)


def _check_file_names(ids: pd.Index[str]) -> None:
    """A changed name would no longer join the sample sheet, so none is changed."""
    for name in ids:
        if _NOT_IN_FILE_NAMES.search(name) or guarded(name) != name:
            raise MetaboDeskError(
                f"The sample '{name}' cannot name a raw file. Rename it in the sheet, without "
                '\\ / : * ? " < > | and without = + - @ at its start.'
            )
    if len(twins := ids[ids.str.casefold().duplicated(keep=False)]):
        raise MetaboDeskError(
            f"The sample '{twins[0]}' differs from another only by case, so one raw file would "
            "overwrite the other. Rename it in the sheet."
        )
