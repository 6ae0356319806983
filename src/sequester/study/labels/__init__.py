"""The only code that reads held-out outcomes."""
