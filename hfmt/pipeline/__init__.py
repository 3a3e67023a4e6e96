"""Recipes, their stages, the cache of finished stages and the local hub."""
