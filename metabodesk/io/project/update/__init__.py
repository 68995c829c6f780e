"""Brings new data into a study, and keeps the work that was done on it."""
