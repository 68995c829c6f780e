"""The theme, and the widgets and forms that all parts of the window share."""
