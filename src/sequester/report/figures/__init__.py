"""The charts. Only `canvas` imports matplotlib, so a report without figures never loads it."""
