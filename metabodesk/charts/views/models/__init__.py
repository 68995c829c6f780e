"""The views of the Models workspace."""
