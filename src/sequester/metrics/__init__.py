"""Pure functions of arrays and case weights."""
