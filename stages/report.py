"""Present the stored results and the trail. This stage reads no labels."""

from sequester.report import write_report
from sequester.study import stage

with stage() as study:
    write_report(study.summarise(), "reports")
