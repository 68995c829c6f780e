"""What a tooltip says of a sample or a feature."""

from metabodesk.charts.chart import Noun
from metabodesk.core.headings import heading
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Study

_COLUMNS = {
    "sample": ("type", "group", "subject", "time", "batch", "order"),
    "feature": ("mz", "rt"),
}


def describe(study: Study, noun: Noun, name: str) -> str:
    table = study.samples if noun == "sample" else study.features
    if name not in table.index:
        return name
    cells = {key: as_text(table.at[name, key]) for key in _COLUMNS[noun] if key in table}
    if isinstance(mz := table.at[name, "mz"] if cells.get("mz") else None, float):
        cells["mz"] = f"{mz:.4f}"
    names = [name] if noun == "sample" else [str(table.at[name, "label"]), name]
    return "\n".join(
        [*dict.fromkeys(names), *(f"{heading(key)}: {text}" for key, text in cells.items() if text)]
    )
