"""Sequester: evaluate a model on data that stays frozen, and record every look at it."""

__version__ = "0.1.0"
