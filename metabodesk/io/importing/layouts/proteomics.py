"""The protein tables of MaxQuant, DIA-NN, FragPipe and Spectronaut."""

from dataclasses import replace

from metabodesk.core.wording import count
from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.layouts.base import (
    PerSampleHeaders,
    Request,
    named,
    trailing_samples,
    with_missing_words,
)
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.vocabulary import best, key
from metabodesk.io.name_matching import base_name

_FLAGS = {
    "reverse": "reverse",
    "decoy": "reverse",
    "potentialcontaminant": "contaminant",
    "contaminant": "contaminant",
    "onlyidentifiedbysite": "only identified by site",
}
_protein_groups = PerSampleHeaders(
    marks=("Protein IDs",),
    blocks={
        "LFQ intensity": r"LFQ intensity (.+)",
        "Reporter intensity corrected": r"Reporter intensity corrected ([0-9].*)",
        "Intensity": r"Intensity (.+)",
        "iBAQ": r"iBAQ (?!peptides$)(.+)",
    },
    ids=("Protein IDs",),
    not_annotations=(
        r"(?:Peptide|Mod\. peptide|Evidence|MS/MS|.* site) (?:IDs|positions)|Peptide is razor|"
        r"Best MS/MS|Fraction [0-9]+|Reporter intensity .*"
    ),
    meanings={"genenames": "name"},
)
_peptides = replace(_protein_groups, marks=("Sequence", "Proteins", "PEP"), ids=("Sequence",))
_DIANN_ANNOTATIONS = (
    *("proteingroup", "proteinids", "proteinnames", "genes", "firstproteindescription"),
    *("nsequences", "nproteotypicsequences", "proteotypic", "strippedsequence"),
    *("modifiedsequence", "precursorcharge", "precursorid"),
)
read_fragpipe = PerSampleHeaders(
    marks=("Protein", "Protein ID", "Entry Name"),
    blocks={
        "MaxLFQ Intensity": r"(.+) MaxLFQ Intensity",
        "Razor Intensity": r"(.+)(?<!MaxLFQ) Razor Intensity",
        "Intensity": r"(.+)(?<!MaxLFQ)(?<!Razor)(?<!Total)(?<!Unique) Intensity",
        "Total Intensity": r"(.+)(?<!MaxLFQ) Total Intensity",
        "Unique Intensity": r"(.+)(?<!MaxLFQ) Unique Intensity",
    },
    ids=("Modified Sequence", "Peptide Sequence", "Protein ID"),
    not_annotations=r"(?!Combined|Summarized).+ (?:Spectral Count|Intensity|Match Type)",
    meanings={"gene": "name", "genenames": "name"},
)
_spectronaut_long = LongForm(
    marks="R.FileName|R.Label",
    samples="R.FileName|R.Label",
    features="PG.ProteinGroups|PG.ProteinAccessions|PG.Genes",
    values="PG.Quantity|PG.MS2Quantity|PG.MS1Quantity",
    sample_columns={"Condition": "R.Condition"},
)
_spectronaut_pivot = PerSampleHeaders(
    blocks={
        name: rf"(?:\[[0-9]+\] )?(.+)\.{name}"
        for name in ("PG.Quantity", "PG.MS2Quantity", "PG.MS1Quantity")
    },
    ids=("PG.ProteinGroups", "PG.ProteinAccessions", "PG.Genes"),
    not_annotations=r".+\.(?:PG|PEP|EG|FG)\..+",
    meanings={"pggenes": "name"},
)


def read_maxquant(request: Request) -> FeatureTable | None:
    form = _protein_groups if request.grid.find_row("Protein IDs") is not None else _peptides
    if request.grid.find_row(*form.marks, "Intensity L", "Intensity H") is not None:
        # With labels, each channel of an experiment is a sample; the other columns are their sums.
        channels = {name: p.replace("(.+)", "([LMH] .+)") for name, p in form.blocks.items()}
        table = replace(form, blocks=channels)(request) or form(request)
    else:
        table = form(request)
    if not table:
        return None
    flags = [""] * len(table.feature_ids)
    for header, cells in table.features.items():
        if word := _FLAGS.get(key(header)):
            flags = [flag or word * (cell == "+") for flag, cell in zip(flags, cells, strict=True)]
    notices = table.notices
    if flagged := sum(map(bool, flags)):
        notices += (
            f"MaxQuant marks {count(flagged, 'row')} as reverse, contaminant or only identified "
            "by site. They were imported, with the reason in the feature column 'flag'.",
        )
    return replace(table, features={**table.features, "flag": flags}, notices=notices)


def read_diann(request: Request) -> FeatureTable | None:
    grid = request.grid
    if (header := grid.find_row("Protein.Group")) is None:
        return None
    keys = grid.keys(header)
    start = max(keys.get(word, 0) for word in _DIANN_ANNOTATIONS) + 1
    ids = best(keys, ("precursorid", "proteingroup"))
    block = trailing_samples(grid, header, start, lambda text: False, ids)
    names = {column: base_name(path) for column, path in block.columns.data.items()}
    if len(set(names.values())) == len(names):  # else only their folders tell the runs apart
        block = replace(block, columns=replace(block.columns, data=names))
    return replace(request.cut(block), meanings={"genes": "name"})


def read_spectronaut(request: Request) -> FeatureTable | None:
    grid = request.grid
    rows = (grid.find_row(name) for name in _spectronaut_pivot.ids)
    if (header := next((row for row in rows if row is not None), None)) is None:
        return None
    quantities = named(grid.row(header), "(.*)Quantity")
    grid, notices = with_missing_words(grid, grid.rows_after(header), quantities, "Filtered")
    request = replace(request, grid=grid)
    table = _spectronaut_long(request) or _spectronaut_pivot(request)
    return table and replace(table, notices=table.notices + notices)
