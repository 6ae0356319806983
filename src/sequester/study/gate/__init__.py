"""The one way to held-out labels, and the commitments that open it."""
