"""What the feature-by-feature analyses share: who is compared, the tests, and the tables."""
