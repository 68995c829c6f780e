"""Compounds: their names, formulas, adducts, lipid classes and sets."""
