"""The dialogs for raw files."""
