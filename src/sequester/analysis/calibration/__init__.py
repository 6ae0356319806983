"""How far predicted probabilities are from observed risks."""
