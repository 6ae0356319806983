"""Comparing training procedures, on development data only."""
