"""`python -m metabodesk`."""

from metabodesk.cli import program

program()
