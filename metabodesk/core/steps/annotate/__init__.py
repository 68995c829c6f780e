"""Steps that say what features are, or make new ones of them."""
