"""Follows a run while it is measured: a table that grows, or a folder of raw files."""
