"""Findings: fixed rules that read the stored results and say what a statistician would."""
