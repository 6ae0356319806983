"""Resampling, the bootstrap, closed-form intervals and pooling."""
