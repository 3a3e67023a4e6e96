"""What a finished plan leaves: models in the hub with their names and cards, and results."""
