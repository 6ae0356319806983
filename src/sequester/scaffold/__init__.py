"""Making a new study, and keeping its copies of the pipeline up to date."""
