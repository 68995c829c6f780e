"""Results and studies as files for people and for other programs."""
