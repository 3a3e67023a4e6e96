"""What the graph is made of: corpora, and one file for each kind of stage."""
