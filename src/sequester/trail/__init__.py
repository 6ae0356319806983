"""The record: digests, the ledger, freezes, registrations and signatures."""
