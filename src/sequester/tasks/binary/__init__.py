"""Two classes, predicted by one score per case."""
