"""The names of the interval methods that a user may choose."""

BOOTSTRAP_METHODS = ("percentile", "normal", "bca")
PROPORTION_METHODS = ("wilson", "clopper_pearson", "wald", "bayesian")

INTERVAL_METHODS: tuple[str, ...] = (
    "auto",
    *BOOTSTRAP_METHODS,
    *PROPORTION_METHODS,
    "delong",
    "parametric",
    "none",
)
