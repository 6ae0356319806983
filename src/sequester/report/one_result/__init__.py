"""One result that belongs to no study, as the library and `score` show it."""
