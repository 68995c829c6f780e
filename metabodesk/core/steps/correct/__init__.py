"""Steps that remove drift and batch effects."""
