"""Progenesis QI: compound measurements, under a row of blocks and a row of conditions."""

from dataclasses import replace

from metabodesk.io.importing.cells.feature_table import Block, FeatureTable, chosen_block
from metabodesk.io.importing.layouts.base import Request, filled_rightwards
from metabodesk.io.importing.vocabulary import key

_BLOCKS = {
    "rawabundance": "Raw abundance",
    "normalisedabundance": "Normalised abundance",
    "normalizedabundance": "Normalised abundance",
}
_AFTER_THE_SAMPLES = (
    *("acceptedcompoundid", "accepteddescription", "acceptedid", "adducts", "formula", "score"),
    *("fragmentationscore", "masserrorppm", "isotopesimilarity", "compoundlink"),
)


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    rows = grid.used_rows[:12].tolist()
    top = next((row for row in rows[:-2] if _BLOCKS.keys() & grid.keys(row).keys()), None)
    if top is None:
        return None
    conditions, header = rows[rows.index(top) + 1 : rows.index(top) + 3]
    if "compound" in grid.keys(conditions):  # no conditions were set, so their row is empty
        conditions, header = -1, conditions
    starts = {
        name: grid.keys(top)[word] for word, name in _BLOCKS.items() if word in grid.keys(top)
    }
    headers = grid.row(header)
    labels = grid.row(conditions) if conditions >= 0 else [""] * len(headers)
    used = grid.used_columns.tolist()
    first, last = min(starts.values()), max(starts.values())
    if first < last:  # nothing marks the end of the last block: it is as wide as the first
        width = used.index(last) - used.index(first)
    else:
        after = [c for c in used if c > last and _ends_block(headers[c], labels[c])]
        after += [column for column in grid.keys(top).values() if column > last]
        width = sum(last <= column < min(after, default=len(headers)) for column in used)
    spans = {name: used[used.index(start) :][:width] for name, start in starts.items()}
    if any(len(span) < width for span in spans.values()):
        raise grid.error(top, last, "this block lacks some samples. Export the table again.")
    chosen = chosen_block(list(spans), request.choices, grid.name)
    samples = {column: headers[column] for column in spans[chosen]}
    annotations = set(used).difference(*spans.values())
    block = Block.below(grid, header, samples, annotations, ids=used[0])
    table = request.cut(block)
    filled = filled_rightwards(labels)
    groups = [filled[c] for c in block.with_roles(request.choices).columns.places.tolist()]
    return replace(
        table,
        samples={"group": groups},
        meanings={"accepteddescription": "name"},
        rt_unit="minutes",
        block=chosen,
        blocks=tuple(spans),
    )


def _ends_block(header: str, label: str) -> bool:
    return key(header) in _AFTER_THE_SAMPLES or key(label) == "tags"
