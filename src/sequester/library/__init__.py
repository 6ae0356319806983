"""The public functions that evaluate predictions held in arrays."""
