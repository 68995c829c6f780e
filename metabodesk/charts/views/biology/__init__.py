"""Views of compounds, their sets, and what results have in common."""
