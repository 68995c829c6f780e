"""The virtual tables of values, samples, features and results."""
