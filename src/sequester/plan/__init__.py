"""The plan: what `params.yaml` may hold, and how it is read."""
