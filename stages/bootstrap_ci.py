"""Add intervals, comparisons, subgroups and goals to one role's estimates.

Held-out labels pass through the same gate as in `evaluate`. The two stages together are one look.
"""

import sys

from sequester.study import stage

with stage() as study:
    study.bootstrap(role=" ".join(sys.argv[1:]))
