"""Sizing a study before its data is collected."""
