"""Estimate performance for one role: validation, test or external.

A held-out set opens only under a registration that matches the present plan, and the ledger
records the attempt before anything is computed. Any other held-out set stays sealed.
"""

import sys

from sequester.study import stage

with stage() as study:
    study.evaluate(role=" ".join(sys.argv[1:]))
