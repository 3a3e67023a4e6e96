"""Fine-tuning another maker's model, as the stock class that it is."""
