"""A study, and the metrics and checks that need no recipe."""
