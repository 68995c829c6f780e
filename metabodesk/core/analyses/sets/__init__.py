"""Analyses of sets of features: enrichment, overlap and correlation networks."""
