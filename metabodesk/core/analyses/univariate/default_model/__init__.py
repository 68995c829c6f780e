"""The model behind the default test. docs/default-test.md describes it."""
