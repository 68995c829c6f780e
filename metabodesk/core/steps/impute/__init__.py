"""Steps that fill gaps."""
