"""Storing ledger entries, as files and on a git branch."""
