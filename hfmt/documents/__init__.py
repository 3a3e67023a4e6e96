"""A document in, the same document out: one file for each format, which finds its segments and writes them back."""
