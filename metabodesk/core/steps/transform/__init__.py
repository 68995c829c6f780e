"""Steps that transform and scale values."""
