"""Figures for publication: their settings, which a project keeps, and the charts that they give."""
