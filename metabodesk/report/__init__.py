"""Charts as figures, and the report."""
