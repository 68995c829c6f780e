"""One widget that draws any Chart, with hover, lasso and linked highlight."""
