"""The exports of targeted methods and of kits: named compounds, standards and calibrants."""
