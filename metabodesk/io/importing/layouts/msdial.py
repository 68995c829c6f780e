"""MS-DIAL 4 and 5: the alignment result, with its label rows above the header, or long."""

from dataclasses import replace

from metabodesk.io.importing.cells.feature_table import Block, Columns, FeatureTable
from metabodesk.io.importing.layouts.base import Request, trailing_samples
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.vocabulary import best, key

_SPECTRA = ("msmsspectrum", "eispectrum", "ms1isotopicspectrum")
_EVIDENCE = {
    "mzmatched": "m/z",
    "rtmatched": "RT",
    "rimatched": "RI",
    "rtrimatched": "RT or RI",
    "ccsmatched": "CCS",
    "msmsmatched": "MS/MS",
    "eimsmatched": "EI spectrum",
}
_long = LongForm(
    marks="Class",
    samples="File",
    features="ID",
    values="Height|Area|Normalized height|Normalized area",
    measures={"rt": "RT"},
    rt_unit="minutes",
    is_generic=True,
)


def read_long(request: Request) -> FeatureTable | None:
    """The annotations are in a file of their own, which joins as a feature sheet."""
    table = None if request.grid.find_row("ID", "File", "Class") is None else _long(request)
    return table and replace(table, notices=table.notices + _order_notice(table.samples))


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    header = grid.find_row("Alignment ID")
    if header is None or grid.keys(header)["alignmentid"] != grid.used_columns[0]:
        return None
    keys, headers, first = grid.keys(header), grid.row(header), int(grid.used_columns[0])
    above = grid.used_rows[grid.used_rows < header]
    typed = next((row for row in above.tolist() if "filetype" in grid.keys(row)), None)
    if typed is not None:
        corner, types = grid.keys(typed)["filetype"], grid.row(typed)
        named = zip(above.tolist(), grid.column(corner, above), strict=True)
        labels = {row: name for row, name in named if name}
        # Class averages and standard deviations follow the samples, and may share their names.
        statistics = [grid.row(row) for row, name in labels.items() if key(name) == "batchid"]
        samples = {
            column: headers[column]
            for column in grid.used_columns[grid.used_columns > corner].tolist()
            if types[column].upper() != "NA"
            and not any(key(row[column]) in ("average", "stdev") for row in statistics)
        }
        block = Block.below(grid, header, samples, range(corner + 1), ids=first, labels=labels)
    elif not len(above) and (spectrum := best(keys, _SPECTRA)) is not None:
        block = trailing_samples(grid, header, spectrum + 1, lambda text: False, first)
    else:
        return None
    annotations = {c: h for c, h in block.columns.metadata.items() if key(h) not in _SPECTRA}
    table = request.cut(replace(block, columns=replace(block.columns, metadata=annotations)))
    notices = table.notices + _order_notice(table.samples)
    return replace(table, features=_explained(table.features), rt_unit="minutes", notices=notices)


def _explained(features: Columns) -> Columns:
    """Adds the evidence for each identification as `confidence`, and renames `Fill %`."""
    evidence = [(_EVIDENCE[key(h)], cells) for h, cells in features.items() if key(h) in _EVIDENCE]
    matched = [[word * (cell.casefold() == "true") for cell in cells] for word, cells in evidence]
    confidence = [" + ".join(filter(None, words)) for words in zip(*matched, strict=True)]
    named = {"detected_before_filling" if key(h) == "fill" else h: c for h, c in features.items()}
    return {**named, "confidence": confidence}


def _order_notice(samples: Columns) -> tuple[str, ...]:
    order = next((cells for h, cells in samples.items() if key(h) == "injectionorder"), [])
    if len(order) < 3 or order != [str(place + 1) for place in range(len(order))]:
        return ()
    return (
        "MS-DIAL's injection order follows its list of files, as it does where nobody has set it. "
        "If the run had another order, add the sequence or a sample sheet.",
    )
