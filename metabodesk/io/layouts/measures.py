"""Plain tables that hold several measures side by side: `Ala Area, Ala RT, Gly Area, Gly RT`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping

_INTENSITIES = ("area", "intensity", "response", "height", "concentration", "conc")
_MEASURE = "|".join((*_INTENSITIES, "rt", "retention time", "m/z", "mz", "s/n", "fwhm", "width"))
_FORMS = (
    rf"(?P<name>.+?)[ _.:]+(?:peak |total )?(?P<measure>{_MEASURE})",
    rf"(?:peak )?(?P<measure>{_MEASURE})[ _.:]+(?P<name>.+)",
)


def find_measures(headers: Mapping[int, str]) -> dict[str, dict[int, str]]:
    """Each measure's columns with their bare names, intensities first; empty for other tables."""
    for form in _FORMS:
        measures: dict[str, dict[int, str]] = defaultdict(dict)
        for column, header in headers.items():
            if not (match := re.fullmatch(form, header, re.IGNORECASE)):
                break
            measures[match["measure"].lower()][column] = match["name"]
        else:
            ranked = {name: measures[name] for name in _INTENSITIES if name in measures}
            if ranked and len(measures) > 1:
                return ranked | measures
    return {}
