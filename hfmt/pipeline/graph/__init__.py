"""The graph of stages: its keys, its cache on disk, and its progress. It knows nothing of translation."""
