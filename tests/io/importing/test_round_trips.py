"""Seeded property tests: any saved form gives the same study, and damage gives a message."""

import contextlib
import csv
import random

import numpy as np
import pytest

import metabodesk as md
from tests.io.importing.exports import EXPORTS, write_export
from tests.io.importing.files import column, save, turned

SAMPLES = [
    "007",
    "7",
    "1e3",
    "Müller",
    "NA",
    "S 1.2",
    "a;b",
    'say "x"',
    "s1",
    "S1",
    "1,5",
    "2024-01",
]
FEATURES = ["1,3-diol", "PC 34:1", "5'-AMP", "70.0336", "M12T3", "ß-Ala", "Na", "0012", "x/y"]
GAPS = ["", "NA", "NaN", "<LOD", "n.d.", "N/F", "#N/A", "null", "0", "-"]


def generated(rng):
    samples = [*rng.sample(SAMPLES, rng.randint(4, 9)), "59QC_1"]
    features = rng.sample(FEATURES, rng.randint(3, 8))
    levels = [10 ** rng.uniform(0, 8) for _ in features]
    values = [[round(level * rng.uniform(1, 2), 2) for level in levels] for _ in samples]
    for row in values[1:]:
        row[rng.randrange(len(row))] = np.nan
    sheet = {
        "Class": [rng.choice(["None", "Drug"]) for _ in samples[1:]] + ["QC"],
        "Injection Order": rng.sample(range(1, 99), len(samples)),
        "Batch": [rng.randint(1, 2) for _ in samples],
    }
    return samples, features, values, sheet


def saved(rng, path, rows):
    """In a random form, with a random share of the untidiness that people add."""
    suffix = rng.choice([".csv", ".csv", ".txt", ".csv.gz", ".xlsx", ".ods"])
    is_text = suffix not in (".xlsx", ".ods")
    is_comma, thousands = rng.random() < 0.5, rng.choice(["", "", "mark", " ", "'"])
    padding = " " * (rng.random() < 0.3)

    def written(cell):
        if isinstance(cell, str):
            return padding + cell + padding
        if np.isnan(cell):
            return rng.choice(GAPS)
        if not is_text or isinstance(cell, int):
            return cell
        whole, fraction = f"{cell:,.2f}".split(".")
        mark = thousands if thousands != "mark" else ",."[is_comma]
        return padding + whole.replace(",", mark) + ".,"[is_comma] + fraction

    rows = [[written(cell) for cell in row] for row in rows]
    if rng.random() < 0.3:
        place = rng.randint(0, len(rows[0]))
        rows = [[*row[:place], "", *row[place:]] for row in rows]
    if rng.random() < 0.3:
        rows.insert(rng.randint(1, len(rows)), rng.choice([[], [""] * len(rows[0])]))
    if rng.random() < 0.3:
        rows = [["Liver study, spring; 2025"], [], *rows]
    return save(
        path.with_suffix(suffix),
        rows,
        rng.choice(",;\t"),
        rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        rng.choice(["\n", "\r\n", "\r"]),
        rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )


@pytest.mark.parametrize("seed", range(150))
def test_a_table_comes_back_from_any_form(seed, tmp_path):
    rng = random.Random(seed)
    samples, features, values, sheet = generated(rng)
    case = rng.choice([str, str.upper, str.lower])
    described = [list(map(case, ["Sample", *sheet])), *turned([samples, *sheet.values()])]
    is_inside, shape = rng.random() < 0.5, rng.choice(["rows", "columns", "long"])
    left = described if is_inside else [row[:1] for row in described]
    rows = [own + more for own, more in zip(left, [features, *values], strict=True)]
    if shape == "long":
        cells = [
            [*left[i + 1], f, row[j]]
            for i, row in enumerate(values)
            for j, f in enumerate(features)
        ]
        rows = [[*left[0], case("Compound"), case("Area")], *cells]
    files = [saved(rng, tmp_path / "table", turned(rows) if shape == "columns" else rows)]
    if not is_inside:
        shuffled = rng.sample(described[1:], len(samples))
        files.append(saved(rng, tmp_path / "sheet", [described[0], *shuffled]))

    study = md.read(*files)
    assert (list(study.samples.index), list(study.features.index)) == (samples, features)
    np.testing.assert_array_equal(study.values, values)
    assert column(study, "group") == sheet["Class"]
    assert study.numbers("order").tolist() == sheet["Injection Order"]
    assert column(study, "batch") == list(map(str, sheet["Batch"]))
    assert list(study.types) == ["sample"] * (len(samples) - 1) + ["qc"]


def mangled(rng, content):
    junk = [b'"', b",", b"\t", b"\n", b";", b"\0", b"\xff", b"1e999", b"NA", b"-", b" ", b"<", b"#"]
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(content))
        end = start + rng.choice([0, 0, 1, 5, 30, len(content)])
        lines = content.splitlines(keepends=True) or [b""]
        content = rng.choice(
            [
                content[:start] + rng.choice([b"", *junk]) + content[end:],
                content[:start] + content[start:end] * 2 + content[end:],
                b"".join(rng.sample(lines, len(lines))),
                b"".join(line for line in lines if rng.random() < 0.7),
            ]
        )
    return content


@pytest.mark.parametrize("name", EXPORTS)
def test_a_mangled_file_is_read_or_refused_with_a_message(name, tmp_path):
    files = write_export(name, tmp_path)
    for seed in range(15):
        rng = random.Random(f"{name}{seed}")
        victim = rng.choice(files)
        intact = victim.read_bytes()
        victim.write_bytes(mangled(rng, intact))
        with contextlib.suppress(md.MetaboDeskError):
            study = md.read(*files)
            assert study.values.shape == (len(study.samples), len(study.features))
        victim.write_bytes(intact)
