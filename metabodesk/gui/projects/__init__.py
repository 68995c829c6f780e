"""Projects in the window: saving, recovery, updates and exports."""

from metabodesk.gui.projects.session import open_project as open_project
