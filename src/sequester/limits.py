"""Sizes past which input is refused at once, and below which a result is withheld."""

MAX_ROWS = 20_000_000
MAX_COLUMNS = 50_000
MAX_SHEET_CELLS = 100_000_000
MAX_CLASSES = 1_000
MAX_OBJECT_CLASSES = 30_000
MAX_VOXELS = 2_000_000_000
MAX_SUBGROUP_LEVELS = 200
MAX_RESAMPLES = 1_000_000
MAX_LISTED = 10
"""Comparators, thresholds or horizons beyond the main one."""
MAX_IMPUTATIONS = 200
MAX_LABELS = 100
MAX_SPLITS = 10_000
MAX_PLAN_BYTES = 1_000_000
MAX_PLAN_VALUES = 200_000
MAX_ARCHIVE_BYTES = 4_000_000_000


# A result about a smaller group would all but show a case.
FEWEST_IN_LEVEL = 5
"""For a level of a feature, a confounder or a subgroup column."""
FEWEST_VALUES = 10
"""For a mean, a quartile or a rate."""


def most_unpacked(zipped_bytes: int) -> int:
    """Return the size to which a zip file may unpack. No table or report packs 200 to 1."""
    return min(max(200 * zipped_bytes, 100_000_000), MAX_ARCHIVE_BYTES)
