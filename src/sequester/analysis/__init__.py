"""What is built from metrics and intervals: evaluation, comparison, shift and planning."""
