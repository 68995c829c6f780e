"""Control charts for an instrument, and the verdict on each injection as it arrives."""
