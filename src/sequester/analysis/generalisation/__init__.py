"""How and why performance changes from one population to another."""
