"""Compound Discoverer: the Compounds table, from the menu's export or from a scripting node."""

from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.layouts.base import PerSampleHeaders, Request, named

# `: S1.raw (F7)`, ` S1raw F7` or `: S1.raw`
_FILE = r"(?:: | (?=.* F[0-9]+$))(.+?)(?: \(?F[0-9]+\)?|(?<=\.raw))"
_DETECTED = ("", "0", "1", "no gap to fill", "unknown status", "original ion used")
# These come from no signal. A scripting node gets the codes, and the menu's export the words.
_IMPUTED = ("4", "filled by arbitrary value", "256", "512", "1024")

_compounds = PerSampleHeaders(
    blocks={"Area": rf"Area{_FILE}", "Norm. Area": rf"Norm\.? Area{_FILE}"},
    ids=("Compounds ID", "GC EI Compounds ID"),
    not_annotations=r".* \(?F[0-9]+\)?|.*: .*\.raw|Structure|Checked",
    gap_marks={
        # With `Missing ions` the compound itself was detected, in another of its ions.
        rf"Gap Status{_FILE}": lambda status: status in ("full gap", "3"),
        rf"Gap Fill Status{_FILE}": lambda status: status not in _DETECTED,
    },
    imputed_marks={
        rf"Gap Fill Status{_FILE}": lambda status: status in _IMPUTED or "imputed" in status
    },
)


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    table = _compounds(request)
    header = None if table else grid.find_row("Area (Max.)", "RT [min]")
    headers = [] if header is None else grid.row(header)
    if named(headers, "Group Area: (.+)") and not named(headers, r"(?:Norm\. )?Area: (.+)"):
        raise MetaboDeskError(
            f"{grid.name} has the areas of groups, but not of single files. Show the column "
            "Area in Compound Discoverer's Compounds table, and export it again."
        )
    return table
