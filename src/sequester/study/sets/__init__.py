"""From the raw tables to frozen sets: reading, splitting, freezing and storing."""
