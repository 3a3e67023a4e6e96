"""The vocabulary, the stock models and the layers over their weights."""
