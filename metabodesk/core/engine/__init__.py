"""Runs recipes, within the memory there is, and keeps their results."""
