"""Steps that remove features or set injections aside."""
