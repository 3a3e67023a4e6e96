"""Other makers' models: their families, their text as ids, and what they must gain to learn a new language."""
