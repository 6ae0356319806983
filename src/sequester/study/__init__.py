"""A study: its plan, its sets, its models and the gate to its held-out labels.

The scripts in `stages/` call only what this module exports, and `report.write_report`.
"""

from sequester.study.stages import Stages, stage

__all__ = ["Stages", "stage"]
