"""Steps turn a study into another. Every concrete Step below this package is found."""
