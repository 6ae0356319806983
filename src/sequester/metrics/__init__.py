"""Pure functions of arrays and case weights, and their registry."""
