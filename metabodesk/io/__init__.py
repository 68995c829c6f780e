"""Files to studies and back."""
