"""The history of an instrument: what a study adds to it, and the file that holds it."""
