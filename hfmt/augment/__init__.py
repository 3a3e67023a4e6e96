"""Ways to make more training data."""
