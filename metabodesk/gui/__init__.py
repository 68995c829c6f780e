"""The window: apart from the self-test, the only package that imports Qt."""
