"""The project file, presets, and new data for a project."""
