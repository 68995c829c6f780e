"""The import choices as command-line options."""

import math
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from typing import Any

from metabodesk.io.importing.choices import DOUBTS, OPTIONS, ROLES, Choices


def add_import_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "import options", "Whatever is left out is detected.", argument_default=SUPPRESS
    )
    add = group.add_argument
    add("--template", metavar="NAME", help="start from the import options saved under this name")
    add("--save-template", metavar="NAME", help="save these import options, once they have worked")
    add("--layout", metavar="NAME", help="the program that wrote the table, or 'plain' or 'long'")
    add("--sheet", metavar="NAME", help="the workbook's sheet that holds the intensities")
    add("--header-row", type=int, metavar="N", help="the row of a plain table's header")
    add("--samples-in", choices=OPTIONS["samples_in"], help="the orientation of a plain table")
    add("--block", metavar="NAME", help="which intensities to read, such as 'Peak height'")
    add(
        "--column",
        dest="columns",
        action="append",
        type=_header_and_role,
        metavar="HEADER=ROLE",
        help=f"the role of a column or label row: {', '.join(ROLES)}; may be repeated",
    )
    add(
        "--accept",
        action="append",
        choices=DOUBTS,
        metavar="DOUBT",
        help="a question's answer: the file is right as it is",
    )
    add("--encoding", metavar="NAME", help="of text that is not Unicode, such as cp1251 or gbk")
    add("--decimal", choices=OPTIONS["decimal"], help="the decimal mark")
    add("--missing", action="append", metavar="WORD", help="a further word for a missing value")
    add("--keep-zeros", action="store_true", help="zeros are values, not gaps")
    add("--log-base", type=_base, metavar="BASE", help="the values are logarithms: 2, 10 or e")
    add("--rt-unit", choices=OPTIONS["rt_unit"], help="the unit of the file's retention times")
    add("--dates", choices=OPTIONS["dates"], help="how to read a date such as 01/02/2025")
    add("--subjects", choices=OPTIONS["subjects"], help="how the subjects are told apart")
    add("--row-order", action="store_true", help="the table lists injections as they were run")
    add(
        "--no-types-from-names",
        dest="types_from_names",
        action="store_false",
        help="do not take QCs and blanks from sample names",
    )
    add(
        "--name-parts",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="columns to cut out of the sample names; ',group' takes the second part",
    )
    add("--name-separator", metavar="TEXT", help="where names are cut (default: _)")
    add(
        "--combine",
        action="append",
        nargs="+",
        metavar="FILE",
        help="another assay of the same samples: its table, then its sheets; may be repeated",
    )
    add("--match-by", metavar="COLUMN", help="pair the assays' samples by this, not by name")
    add(
        "--same-order", action="store_true", help="an assay without an order was run like the first"
    )


def import_choices(namespace: Namespace) -> dict[str, Any]:
    """The keyword arguments for `read`: only the options that were given."""
    given = vars(namespace)
    choices = {item.name: given[item.name] for item in fields(Choices) if item.name in given}
    if "columns" in choices:
        choices["columns"] = dict(choices["columns"])
    return choices


def _header_and_role(text: str) -> tuple[str, str]:
    header, equals, role = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"write '{text}' as HEADER=ROLE, such as Plate=batch")
    return header.strip(), role.strip()


def _base(text: str) -> float:
    try:
        return math.e if text == "e" else float(text)
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not a base; use 2, 10 or e") from None
