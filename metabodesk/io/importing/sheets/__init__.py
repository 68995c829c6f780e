"""Sample and feature sheets: joining them, and what their columns mean."""
