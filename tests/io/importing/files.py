"""Writes rows of cells in each form that people save them in."""

import csv
import gzip
import io
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pytest
import xlsxwriter

import metabodesk as md

MADE_UP = Path(__file__).parent / "made_up"  # a folder for each kind of fault


def rows_of(text):
    """Cells between bars, a row to a line."""
    return [[cell.strip() for cell in line.split("|")] for line in text.strip("\n").splitlines()]


def turned(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def save(path, rows, separator=",", encoding="utf-8", end="\n", quoting=csv.QUOTE_MINIMAL):
    """By the path's suffix. `rows` may be text for `rows_of`, or a workbook's {sheet: rows}."""
    sheets = rows if isinstance(rows, dict) else {"Sheet1": rows}
    sheets = {name: rows_of(r) if isinstance(r, str) else r for name, r in sheets.items()}
    if path.suffix in (".xlsx", ".ods"):
        (_save_xlsx if path.suffix == ".xlsx" else _save_ods)(path, sheets)
        return path
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows(
        *sheets.values()
    )
    content = text.getvalue().encode(encoding)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def _save_xlsx(path, sheets):
    options = {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd hh:mm"}
    with xlsxwriter.Workbook(path, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


def _save_ods(path, sheets):
    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{escape(value)}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value!r}"/>'

    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        + "</table:table>"
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content>{tables}</office:document-content>"
        )


def refusal(*files, **choices):
    with pytest.raises(md.MetaboDeskError) as caught:
        md.read(*files, **choices)
    return str(caught.value)


def answers(*files, **choices):
    """The study that each answer to the import's question gives, by the answer's title."""
    with pytest.raises(md.Question) as caught:
        md.read(*files, **choices)
    return {a.title: md.read(*files, **choices | a.options) for a in caught.value.answers}


def says(study, *words):
    return any(all(word in notice for word in words) for notice in study.notices)


def column(study, name):
    return study.labels(name).tolist()


def assert_values(study, expected):
    np.testing.assert_array_equal(study.values, np.array(expected, float))
