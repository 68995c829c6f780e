"""A study in the input formats of other programs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Study
from metabodesk.core.wording import numbered
from metabodesk.io.exporting.csv_writer import csv_blocks, csv_line
from metabodesk.io.exporting.results import matrix_table
from metabodesk.io.output import FilePath, input_paths, refuse_inputs, replacing, together

Content = Callable[[Study, Floats, Progress], Iterator[bytes]]


@dataclass(frozen=True)
class ExportLayout:
    title: str
    files: dict[str, Content]  # by the ending of the file name

    def paths(self, stem: FilePath) -> list[Path]:
        return [Path(f"{stem}{ending}") for ending in self.files]


def _metaboanalyst(study: Study, values: Floats, progress: Progress) -> Iterator[bytes]:
    """Samples in columns. Every injection needs a class, so QCs and blanks get their type.

    The other types are left out: each class is compared as a group, and needs three injections.
    """
    classes, kept = study.labels("group"), np.isin(study.types, ("sample", "qc", "blank"))
    classes[classes == ""] = "Sample"
    for kind, name in (("qc", "QC"), ("blank", "Blank")):
        classes[study.types == kind] = name
    yield csv_line(["Sample", *study.samples.index[kept]], for_r=True)
    yield csv_line(["Label", *classes[kept]], for_r=True)
    table = matrix_table(study, values)[kept].T.set_axis(_unique_labels(study))
    yield from csv_blocks(table, ",", progress, header=False, for_r=True)


def _unique_labels(study: Study) -> pd.Index[str]:
    """A label that several features share gets each one's id, by which it can be found again."""
    ids = study.features.index
    labels = [as_text(x) or name for x, name in zip(study.features["label"], ids, strict=True)]
    times = Counter(labels)
    names = [x if times[x] == 1 else f"{x}_{name}" for x, name in zip(labels, ids, strict=True)]
    return pd.Index(numbered(names), name="feature")


def _data_matrix(study: Study, values: Floats, progress: Progress) -> Iterator[bytes]:
    table = matrix_table(study, values).T.rename_axis("dataMatrix")
    return csv_blocks(table, "\t", progress, "NA", for_r=True)


def _sample_metadata(study: Study, values: Floats, progress: Progress) -> Iterator[bytes]:
    table = study.samples.drop(columns=["type", "order"], errors="ignore")
    table["sampleType"] = np.where(study.types == "qc", "pool", study.types)
    if "order" in study.samples:
        table["injectionOrder"] = study.samples["order"]
    return csv_blocks(table.rename_axis("sampleMetadata"), "\t", missing="NA", for_r=True)


def _variable_metadata(study: Study, values: Floats, progress: Progress) -> Iterator[bytes]:
    table = study.features.rename_axis("variableMetadata")
    return csv_blocks(table, "\t", missing="NA", for_r=True)


EXPORT_LAYOUTS = {
    "table": ExportLayout(
        "Samples in rows, with sample and feature sheets",
        {
            ".csv": lambda study, values, go: csv_blocks(matrix_table(study, values), ",", go),
            "_samples.csv": lambda study, values, go: csv_blocks(study.samples),
            "_features.csv": lambda study, values, go: csv_blocks(study.features),
        },
    ),
    "metaboanalyst": ExportLayout("MetaboAnalyst", {".csv": _metaboanalyst}),
    "w4m": ExportLayout(
        "Workflow4Metabolomics",
        {
            "_dataMatrix.tsv": _data_matrix,
            "_sampleMetadata.tsv": _sample_metadata,
            "_variableMetadata.tsv": _variable_metadata,
        },
    ),
}


def write_layout(
    study: Study,
    layout: str,
    stem: FilePath,
    *,
    linear: bool = True,
    inputs: Iterable[FilePath] = (),
    progress: Progress = UNWATCHED,
) -> list[Path]:
    """Writes the files of one of `EXPORT_LAYOUTS`, whose names start with `stem`, and returns them.

    The programs that take them transform and scale for themselves, hence `linear`.
    """
    paths = EXPORT_LAYOUTS[layout].paths(stem)
    refuse_inputs(paths, [*inputs, *input_paths(study)])
    values = study.linear() if linear else study.values
    with together():
        for path, content in zip(paths, EXPORT_LAYOUTS[layout].files.values(), strict=True):
            with replacing(path) as file:
                file.writelines(content(study, values, progress.doing(f"Writing {path.name}")))
    return paths
