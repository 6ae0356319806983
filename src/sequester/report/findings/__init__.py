"""Findings: fixed rules that read the stored results and point out what weakens them."""
