"""A study, and what can be told from it alone."""
