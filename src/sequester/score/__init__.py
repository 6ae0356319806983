"""`sequester score`: metrics for a table that belongs to no study."""
