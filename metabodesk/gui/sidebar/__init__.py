"""The recipe as a column of cards."""
