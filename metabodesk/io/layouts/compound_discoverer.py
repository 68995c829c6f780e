"""Compound Discoverer: the Compounds table, from the menu's export or from a scripting node."""

from metabodesk.io.layouts.base import Layout, PerSampleHeaders

_FILE = r"(?:: | (?=.* F[0-9]+$))(.+?) \(?F[0-9]+\)?"  # `: S1.raw (F7)`, or ` S1raw F7`
_DETECTED = ("", "0", "1", "no gap to fill", "unknown status", "original ion used")

COMPOUND_DISCOVERER = Layout(
    "compound_discoverer",
    "Compound Discoverer",
    PerSampleHeaders(
        blocks={"Area": rf"Area{_FILE}", "Norm. Area": rf"Norm\.? Area{_FILE}"},
        ids=("Compounds ID", "GC EI Compounds ID"),
        not_annotations=r".* \(?F[0-9]+\)?|Structure|Checked",
        gap_marks={
            # With `Missing ions` the compound itself was detected, in another of its ions.
            rf"Gap Status{_FILE}": lambda status: status in ("full gap", "3"),
            rf"Gap Fill Status{_FILE}": lambda status: status not in _DETECTED,
        },
    ),
)
