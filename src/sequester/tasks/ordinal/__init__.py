"""Ordered grades."""
