"""Comparing training procedures, from the scores of their runs."""
