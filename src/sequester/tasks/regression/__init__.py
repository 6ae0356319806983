"""A quantity, predicted in its own unit."""
