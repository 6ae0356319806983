"""Several classes, predicted by a probability for each."""
