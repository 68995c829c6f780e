"""From peak areas to concentrations."""
