"""Signatures and timestamps over the ledger."""
