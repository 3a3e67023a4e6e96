"""Reading, cleaning and mixing text."""
