"""Watching a run, and the history of an instrument, in the window."""
