"""The computation: no Qt, no plotting, no files."""
