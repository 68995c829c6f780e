"""Models that predict a sample column, and the validation that they share."""
