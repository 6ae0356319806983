"""The sections of the report, each a function from the summary to plain blocks."""
