"""The panels of a workspace."""
