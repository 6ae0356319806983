"""Checking a study or an archive against its ledger, and making such archives."""
