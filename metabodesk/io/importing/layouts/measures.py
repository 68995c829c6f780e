"""Plain tables that hold several measures side by side: `Ala Area, Ala RT, Gly Area, Gly RT`."""

import re
from collections import defaultdict
from collections.abc import Mapping

_INTENSITIES = (
    *("area", "lfq intensity", "maxlfq intensity", "intensity", "response", "height"),
    *("concentration", "conc"),
)
_OTHERS = (
    *("rt", "retention time", "m/z", "mz", "s/n", "fwhm", "width"),
    *("background", "spectral count"),
)
_MEASURE = "|".join((*_INTENSITIES, *_OTHERS))
_FORMS = (
    rf"(?P<name>.+?)[ _.:]+(?:peak |total |best )?(?P<measure>{_MEASURE})",
    rf"(?:peak )?(?P<measure>{_MEASURE})[ _.:]+(?P<name>.+)",
)


def find_measures(headers: Mapping[int, str]) -> dict[str, dict[int, str]]:
    """Each measure's columns with their bare names, intensities first; empty for other tables."""
    text = "\n".join(headers.values()).lower()
    if not any(word in text for word in _INTENSITIES):
        return {}
    for form in _FORMS:
        measures: dict[str, dict[int, str]] = defaultdict(dict)
        for column, header in headers.items():
            if match := re.fullmatch(form, header, re.IGNORECASE):
                measures[match["measure"].lower()][column] = match["name"]
        ranked = {name: measures[name] for name in _INTENSITIES if name in measures}
        if ranked and sum(map(len, measures.values())) < len(headers):
            # Among other columns, only a measure that repeats the names is one.
            names = set(next(iter(ranked.values())).values())
            shared = {
                measure: {column: name for column, name in columns.items() if name in names}
                for measure, columns in (ranked | measures).items()
            }
            measures = {m: found for m, found in shared.items() if len(found) >= len(names) > 1}
            ranked = {name: measures[name] for name in ranked if name in measures}
        if ranked and len(measures) > 1:
            return ranked | measures
    return {}
