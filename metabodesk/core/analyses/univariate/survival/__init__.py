"""Time to an event: Cox regression, and the curves that show it."""
