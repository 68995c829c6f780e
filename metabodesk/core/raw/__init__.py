"""Raw runs, their chromatograms, and the integration of peaks."""
