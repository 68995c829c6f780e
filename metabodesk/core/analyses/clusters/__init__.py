"""Unsupervised clustering. None of these methods uses the group labels."""
