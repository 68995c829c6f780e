"""Curves through values with gaps."""
