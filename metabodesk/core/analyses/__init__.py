"""Analyses turn a study into tables. Every concrete Analysis below this package is found."""
