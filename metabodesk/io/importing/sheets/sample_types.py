"""Which injections are QCs, blanks, references, calibrants and so on."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import product

from metabodesk.core.study.metadata import TYPE_NOUNS
from metabodesk.core.wording import count, listing
from metabodesk.io.importing.choices import Choices, remedy
from metabodesk.io.importing.sheets.columns import Column, Description
from metabodesk.io.importing.vocabulary import (
    KNOWN_CONTROL,
    REMARKS,
    SAMPLE_IDS,
    SAMPLE_SPELLINGS,
    STAND_INS,
    clear_type,
    declared_type,
    declared_types,
    key,
    qc_word,
    type_in_name,
)
from metabodesk.io.name_matching import base_name

_FLAGS = {"qc": "qc", "isqc": "qc", "blank": "blank", "isblank": "blank"}
_CALIBRANT = re.compile(
    r"(?i:cal|calib[a-z]*|std|standard)[\W_]*([0-9]|[A-H]\b|(?P<mixture>[Mm]ix))"
)
_YES = ("1", "true", "yes", "y", "x")


def find_types(known: Description, ids: Sequence[str], choices: Choices) -> list[str]:
    """From a column of types; else from `QC` or `Blank` in another column; else from names."""
    types = [""] * len(ids)

    def fill(found: Sequence[str | None], source: str) -> None:
        new = {row: kind for row, kind in enumerate(found) if kind and not types[row]}
        for row, kind in new.items():
            types[row] = kind
        special = Counter(kind for kind in new.values() if kind != "sample")
        if source and special:
            counts = listing(count(n, TYPE_NOUNS[kind]) for kind, n in special.items())
            known.notices.append(f"Took {counts} from {source}.")

    fill(_linearity_series(known), "the column 'AssayRole'")
    for column in known.candidates("type", SAMPLE_SPELLINGS["type"]):
        fill(_declared(known, column), "")
    undeclared = [row for row, kind in enumerate(types) if not kind]
    fill(_class_na(known), "class NA, as statTarget marks them")
    for column in known.columns:
        if (kind := _FLAGS.get(column.key)) and not column.role:
            flags = [kind if cell.casefold() in _YES else None for cell in column.written]
            if 2 * flags.count(kind) <= len(flags):  # else it says which samples passed QC
                fill(flags, f"the column '{column.name}'")
    overruled: set[tuple[int, str | None]] = set()
    for column in known.columns:
        holds_names = column.key in (*SAMPLE_IDS, "name")
        is_read = column.key not in REMARKS and (choices.types_from_names or not holds_names)
        if column.role in (None, "group") and is_read:
            words = {word: clear_type(word) for word in column.levels}
            if any(words.values()):
                kinds = [words.get(cell) for cell in column.written]
                if 2 * kinds.count("qc") >= len(ids) and not any("qc" in key(w) for w in words):
                    continue  # `pool` is one of the study's groups
                fill(kinds, f"the column '{column.name}'")
                rows = (row for row, cell in enumerate(column.written) if cell in words)
                overruled.update(() if holds_names else product(rows, set(words.values())))
    if choices.types_from_names:
        # Where a column marks the QCs, its other labels overrule the names. Names still give a
        # type that the column never uses: a class column often has QC and no word for the blanks.
        named = enumerate(type_in_name(base_name(name)) for name in ids)
        kinds = [None if (row, kind) in overruled else kind for row, kind in named]
        fill(kinds, f"the sample names {remedy('no_types_from_names')}")
        fill(_calibrants(known, ids), f"names such as Cal1 {remedy('no_types_from_names')}")
        if others := _one_material(types, undeclared, ids):
            for row, kind in others.items():
                types[row] = kind
            known.notices.append(
                f"Of the QCs, {listing([ids[row] for row in others], 3)} are named like other "
                "materials, and so were read as "
                f"{listing(sorted({f'{TYPE_NOUNS[kind]}s' for kind in others.values()}))}."
            )
    known.declared_types = types
    return [kind or "sample" for kind in types]


def _calibrants(known: Description, ids: Sequence[str]) -> list[str | None]:
    """CAL27 is a cell line and STD a diet, so only a few injections without a group count."""
    groups = known.candidates("group", SAMPLE_SPELLINGS["group"] + STAND_INS["group"])
    labels = groups[0].cells if groups else [""] * len(ids)
    found = [
        ("reference" if named["mixture"] else "calibrant")
        if (named := _CALIBRANT.match(base_name(name)))
        and (not label or declared_type(label) in ("reference", "calibrant"))
        else None
        for name, label in zip(ids, labels, strict=True)
    ]
    return found if 2 * found.count(None) > len(ids) else [None] * len(ids)


def _one_material(types: list[str], rows: Collection[int], ids: Sequence[str]) -> dict[int, str]:
    """Those of these QCs that their names show to be of another material, with their types."""
    names = {row: base_name(ids[row]) for row in rows if types[row] == "qc"}
    words = {row: qc_word(name) for row, name in names.items()}
    kinds = declared_types(set(words.values()))
    # Labs mark a bought plasma as QC too.
    bought = [row for row, name in names.items() if type_in_name(name) == "reference"]
    found = dict.fromkeys(bought * (len(bought) < len(names)), "reference")
    found |= {row: kind for row, word in words.items() if (kind := kinds[word]) and kind != "qc"}
    return dict(sorted(found.items()))


def _declared(known: Description, column: Column) -> list[str]:
    words = declared_types(column.levels)
    unknown = sorted(word for word, kind in words.items() if not kind)
    is_exact = all(word.casefold() in (kind, "pool") for word, kind in words.items())
    known.give("type", column, None, keep=not is_exact)
    is_deliberate = column.role or (column.key == "type" and not unknown)
    if not is_deliberate and set(words.values()) <= {"sample", None}:
        return [""] * len(column.written)  # left at the software's default, or about the material
    if unknown:
        known.notices.append(
            f"{listing(repr(word) for word in unknown)} in the column '{column.name}' "
            "was read as a study sample. The other types are qc, blank, reference, calibrant, "
            f"{KNOWN_CONTROL} and dilution."
        )
    # `Unknown` is a sequence's default, and so gives no type.
    return [
        "" if cell not in words or key(cell) == "unknown" else words[cell] or "sample"
        for cell in column.written
    ]


def _class_na(known: Description) -> list[str | None]:
    for column in known.columns:
        beside = {other.key for other in known.columns if other.rank == column.rank}
        if column.key == "class" and beside == {"batch", "class", "order"} and not known.origins:
            return ["qc" if cell == "NA" else None for cell in column.written]
    return []


def _linearity_series(known: Description) -> list[str | None]:
    """nPYc calls a dilution series `Study Pool`, like its QCs, and tells them apart by role."""
    roles = next((column.written for column in known.columns if column.key == "assayrole"), [])
    return ["dilution" if key(role) == "linearityreference" else None for role in roles]
