"""hfmt."""
