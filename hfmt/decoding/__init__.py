"""Beam search, translation and export."""
