"""A value for each case that was computed elsewhere."""
