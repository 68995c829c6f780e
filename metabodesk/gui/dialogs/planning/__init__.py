"""The dialogs of the Plan menu."""
