"""Freeze the held-out sets, and separate the features from the labels.

The first run records each held-out set in the ledger. Later runs reuse that membership, and stop
if a frozen case has changed or has leaked into the development data.
"""

from sequester.study import stage

with stage() as study:
    study.split()
