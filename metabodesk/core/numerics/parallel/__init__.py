"""Blocks, threads and compiled loops."""
