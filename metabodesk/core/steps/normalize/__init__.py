"""Steps that make injections comparable."""
