"""The leakage checks, and the statistical evidence behind them."""
