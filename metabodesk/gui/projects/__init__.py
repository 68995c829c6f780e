"""Projects in the window: saving, recovery, figures and the PDF."""

from metabodesk.gui.projects.session import open_project as open_project
