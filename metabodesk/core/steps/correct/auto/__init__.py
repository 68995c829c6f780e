"""The default correction."""
