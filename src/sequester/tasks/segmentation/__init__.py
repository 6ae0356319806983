"""Outlining structures in images, as masks."""
