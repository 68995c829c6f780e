"""El-MAVEN's groups and peaks, and the blocks that Maven copies to the clipboard."""

import re
from dataclasses import replace

import numpy as np

from metabodesk.core.wording import count
from metabodesk.io.importing.cells.feature_table import Block, FeatureTable
from metabodesk.io.importing.cells.numbers import EMPTY
from metabodesk.io.importing.layouts.base import Request, text_columns, trailing_samples
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.vocabulary import best, key

_ISOTOPOLOGUE = re.compile(r"C12 PARENT|\w+-label(-[0-9]+)+")
_ANNOTATION = re.compile(
    r"(meta)?groupid|med(mz|rt)|maxquality|goodpeakcount|expectedrtdiff|ppmdiff|parent|ms2eventcount|"
    r"(fragnumions|fragmentfraction|tic)matched|(weig\w+)?dotproduct|hypergeomscore|"
    r"spearmanrankcorr|mzfragmenterror"
)
_peaks = LongForm(
    marks="peakAreaTop",
    samples="sample",
    features="compound",
    values="peakAreaTop|peakArea|peakAreaCorrected|peakAreaTopCorrected|peakIntensity",
    variants="isotopeLabel",
    feature_namesakes="groupId",
    measures={"rt": "rt"},
    rt_unit="minutes",
)


def read_elmaven(request: Request) -> FeatureTable | None:
    grid = request.grid
    if (header := grid.find_row("medMz", "medRt", "goodPeakCount")) is None:
        return _peaks(request)
    keys = grid.keys(header)
    start = max(column for word, column in keys.items() if _ANNOTATION.fullmatch(word)) + 1
    block = trailing_samples(grid, header, start, lambda text: False, keys.get("compound"))
    names, rows = list(block.rows.data.values()), block.rows.places
    if (column := best(keys, ("isotopelabel", "note"))) is not None:
        texts = (" ".join(text.split()) for text in grid.column(column, rows))
        labels = [text if _ISOTOPOLOGUE.fullmatch(text) else "" for text in texts]
        if set(labels) - {"", "C12 PARENT"}:
            names = [
                name and f"{name} {label}".strip()
                for name, label in zip(names, labels, strict=True)
            ]
    table = request.cut_samples(_named(block, names))
    # `label` holds the analyst's marks, g for good and b for bad.
    features = {"Curation" if key(h) == "label" else h: c for h, c in table.features.items()}
    notices = table.notices
    if bad := features.get("Curation", []).count("b"):
        notices += (
            f"The file marks {count(bad, 'feature')} as bad. They were imported, with b in the "
            "feature column 'Curation'.",
        )
    features = {"name": names} | features
    return replace(table, features=features, rt_unit="minutes", notices=notices)


def read_blocks(request: Request) -> FeatureTable | None:
    """Each compound's name heads the rows of its isotopologues."""
    grid, left = request.grid, int(request.grid.used_columns[0])
    header, rows = int(grid.used_rows[0]), grid.used_rows[1:]
    if not len(rows) or grid.text(rows[0], left) != "C12 PARENT":
        return None
    headers, columns = grid.row(header), grid.used_columns[1:].tolist()
    compound, names = headers[left], {}
    for row, text in zip(rows.tolist(), grid.column(left, rows), strict=True):
        if _ISOTOPOLOGUE.fullmatch(text):
            names[row] = f"{compound} {text}"
        elif (
            grid.row(row)[left + 1 :] == headers[left + 1 :]
            or grid.kinds[row, columns].max() <= EMPTY
        ):
            compound = text
        else:
            sentence = "the row is no isotopologue, nor a compound with the samples of the first."
            raise grid.error(row, left, f"{sentence} Give each block the same columns.")
    rows = np.array(list(names))
    if text_columns(grid, rows)[columns].any():
        return None
    block = Block.below(grid, header, {c: headers[c] for c in columns}, (), ids=left, rows=rows)
    return request.cut_samples(_named(block, list(names.values())))


def _named(block: Block, names: list[str]) -> Block:
    rows = dict(zip(block.rows.data, names, strict=True))
    return replace(block, rows=replace(block.rows, data=rows))
