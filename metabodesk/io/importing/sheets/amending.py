"""Metadata that arrives after the import. It becomes recipe edits, so that it can be undone."""

from collections.abc import Sequence
from dataclasses import replace

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.edits import Edit, Exclusion
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.assay import INJECTION, REINJECTION_OF, RUN_COLUMNS
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Study
from metabodesk.io.importing.cells.feature_table import Columns
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.sheets.columns import Description
from metabodesk.io.importing.sheets.features import describe_features
from metabodesk.io.importing.sheets.joining import Names, best_matches, join
from metabodesk.io.importing.sheets.samples import cut_names, describe_samples
from metabodesk.io.importing.sheets.sheet import Sheet


def sheet_edits(
    study: Study, sheets: Sequence[Sheet], assay: str = ""
) -> tuple[list[Edit], list[str]]:
    """The filled cells of a file's sheets, for the samples or features that they name."""
    ids = {"sample": study.samples.index.tolist(), "feature": study.features.index.tolist()}
    known = {str(header): study.labels(str(header)).tolist() for header in study.samples}
    # In one of several assays, a sheet may use the ids, or the names that its own table had.
    own = [name.removeprefix(f"{assay}:") for name in ids["feature"]]
    spellings = [(ids["sample"], ids["feature"])]
    spellings += [(known.get(INJECTION, ids["sample"]), own)] * bool(assay)
    names = max(
        (Names("the study", samples, features, known, {}) for samples, features in spellings),
        key=lambda names: sum(len(match.pairs) for match in best_matches(sheets, names, Choices())),
    )
    edits, notices = [], []
    for match in join(names, [], [sheets], Choices()).matches:
        found, said = _edits(match.sheet.name, match.aligned(), match.noun, ids[match.noun])
        edits += found
        notices += [*match.notices(), *said]
    return edits, notices


def name_edits(study: Study, separator: str, parts: Sequence[str]) -> list[Edit]:
    ids = study.samples.index.tolist()
    return _edits("the sample names", cut_names(ids, separator, parts), "sample", ids)[0]


def _edits(
    source: str, columns: Columns, noun: str, ids: list[str]
) -> tuple[list[Edit], list[str]]:
    choices = Choices(types_from_names=False)
    known = Description([(source, columns)], {}, choices, noun)
    if noun == "sample":
        described = describe_samples(known, ids, choices)
        described["type"] = known.declared_types  # a sheet without types changes none
    else:
        described = describe_features(known, ids, None, choices)
        if "name" in described:  # the labels were made at the import, and would hide new names
            described.setdefault("label", described["name"])
    edits = [
        Edit(column=header, value=cell, **{noun: name})
        for header, cells in described.items()
        for name, cell in zip(ids, cells, strict=True)
        if cell
    ]
    return edits, [notice for notice in known.notices if "import option" not in notice]


def row_order_edits(study: Study) -> list[Edit]:
    ids = study.samples.index
    return [Edit(sample=name, column="order", value=str(n)) for n, name in enumerate(ids, 1)]


def link_reinjection(recipe: Recipe, study: Study, original: str, repeat: str, use: str) -> Recipe:
    """The repeat takes over what is known of the sample, and only `use` stays in the results.

    `study` has the recipe's edits applied.
    """
    if original == repeat:
        raise MetaboDeskError("A re-injection and its original are two injections. Choose both.")
    source, target = study.samples.loc[original], study.samples.loc[repeat]
    edits = [Edit(sample=repeat, column=REINJECTION_OF, value=original)]
    edits += [
        Edit(sample=repeat, column=str(header), value=as_text(value))
        for header, value in source.items()
        if header not in RUN_COLUMNS
        and as_text(value)
        and (header in ("type", "group", "subject", "time") or not as_text(target[str(header)]))
    ]
    if use == repeat:
        unused = Exclusion(sample=original, reason=f"re-injected as {repeat}")
    else:
        unused = Exclusion(sample=repeat, reason=f"unused re-injection of {original}")
    kept = tuple(e for e in recipe.exclusions if e.feature or e.sample not in (original, repeat))
    return replace(recipe.editing(edits), exclusions=(*kept, unused))
