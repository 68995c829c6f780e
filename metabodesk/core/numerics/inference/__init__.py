"""Estimates and tests for all features at once."""
