"""Right-censored times, predicted by a risk score and perhaps a probability by a horizon."""
