"""The statistical evidence behind the leakage checks."""
