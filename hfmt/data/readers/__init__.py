"""One reader for each family of formats. Each yields batches of the columns that a `Request` asks for."""
