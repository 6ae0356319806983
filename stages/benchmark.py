"""Compare training procedures over many splits and seeds, if the plan asks for it.

This reads development data only and adds nothing to the ledger, so run it as often as you like.
"""

from sequester.study import stage

with stage() as study:
    study.benchmark()
