"""From predictions and labels to the results in `reports/`."""
